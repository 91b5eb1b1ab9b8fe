/* Gathers binary data in a GString. Numbers are little-endian. */
#pragma once

#include <glib.h>
#include <stdint.h>

void put_u8(GString *out, uint8_t value);
void put_u16(GString *out, uint16_t value);
void put_u32(GString *out, uint32_t value);
void put_u64(GString *out, uint64_t value);
void put_bytes(GString *out, const void *bytes, size_t size);
void put_zeros(GString *out, size_t count);
/* With its terminating zero. */
void put_string(GString *out, const char *text);
/* After its length in 64 bits, and with no terminator. */
void put_counted(GString *out, const char *text);

uint64_t round_up(uint64_t value, uint64_t unit);
