#include "sim/verify/residue.h"

void residue_flush(struct residue *residue, rowset flushed)
{
	for_each_row(row, flushed)
		residue->rows[row] = (struct leftovers){ 0 };
}

void residue_free_program(struct residue *residue, uint32_t slot)
{
	const uint32_t bit = 1U << slot;

	for (struct leftovers *left = residue->rows; left < residue->rows + MAX_ROWS; left++) {
		left->freed |= left->programs & bit;
		left->programs &= ~bit;
	}
}

rowset residue_run_user(const struct residue *residue, rowset rows)
{
	rowset exposed = 0;

	for_each_row(row, rows)
		exposed |= (rowset)(residue->rows[row].guests != 0) << row;
	return exposed;
}

rowset residue_run_guest(struct residue *residue, rowset rows, uint32_t vcpu)
{
	const uint64_t own = UINT64_C(1) << vcpu;
	rowset exposed = 0;

	for_each_row(row, rows) {
		exposed |= (rowset)((residue->rows[row].guests & ~own) != 0) << row;
		residue->rows[row].guests |= own;
	}
	return exposed;
}

/* Loading eBPF takes privilege, so Linux promises it nothing. It trains like any other. */
rowset residue_run_program(struct residue *residue, rowset rows, uint32_t slot, bool classic)
{
	const uint32_t bit = 1U << slot;
	rowset exposed = 0;

	for_each_row(row, rows) {
		exposed |= (rowset)(classic && (residue->rows[row].freed & bit)) << row;
		residue->rows[row].programs |= bit;
	}
	return exposed;
}
