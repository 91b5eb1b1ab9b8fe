/* Gathers binary data in a GString. Numbers are little-endian. */
#pragma once

#include <glib.h>
#include <stdint.h>

void put_number(GString *out, uint64_t value, size_t size);
#define put_u8(out, value) put_number((out), (value), sizeof(uint8_t))
#define put_u16(out, value) put_number((out), (value), sizeof(uint16_t))
#define put_u32(out, value) put_number((out), (value), sizeof(uint32_t))
#define put_u64(out, value) put_number((out), (value), sizeof(uint64_t))
void put_bytes(GString *out, const void *bytes, size_t size);
void put_zeros(GString *out, size_t count);
/* With its terminating zero. */
void put_string(GString *out, const char *text);
/* After its length in 64 bits, and with no terminator. */
void put_counted(GString *out, const char *text);

uint64_t round_up(uint64_t value, uint64_t unit);
