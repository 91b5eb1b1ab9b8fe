/* Gathers the kernel's sections, so that the runner can find all of its code and all of its data. */
SECTIONS {
	.ref_initcalls : {
		initcalls_start = .;
		*intel_idle.o(.initcall*) *power_cpu.o(.initcall*)
		initcalls_end = .;
	}
	/DISCARD/ : {
		*(.discard*) *(.initcall*) *(.exitcall*) *(___ksymtab*) *(.export_symbol) *(.note*)
		*(.modinfo) *(__patchable_function_entries)
	}
	.init_array : { *(.init_array*) }
	.fini_array : { *(.fini_array*) }
	.ref_text : ALIGN(4096) {
		kernel_text_start = .;
		thunks_start = .; *retpoline.o(.text .text.*) thunks_end = .;
		*(.text* .*.text .altinstr_replacement .altinstr_aux)
		. = ALIGN(4096);
		kernel_text_end = .;
	}
	.ref_tables : ALIGN(64) {
		options_start = .; *(.init.setup) options_end = .;
		parameters_start = .; *intel_idle.o(__param) parameters_end = .;
		alternatives_start = .; *(.altinstructions) alternatives_end = .;
		. = ALIGN(8);
		__x86_cpu_dev_start = .; *(.x86_cpu_dev.init) __x86_cpu_dev_end = .;
	}
	/* A boot or a snapshot leaves these alone, so the counts of lines add up over a review. */
	.ref_unsaved : { *(.bss.__gcov* .bss.unsaved) }
	.ref_gcov : { *(.data.__gcov* .data..LPBX*) }
	.ref_data : ALIGN(4096) {
		data_start = .;
		per_cpu_start = .; *(.data..percpu*) . = ALIGN(4096); per_cpu_end = .;
		*(.data* .bss* .ref.data COMMON)
		. = ALIGN(4096);
		globals_end = .;
		*(.ref_objects)
		. = ALIGN(4096);
		init_data_start = .;
		*(.init.data)
		. = ALIGN(4096);
		data_end = .;
	}
}
