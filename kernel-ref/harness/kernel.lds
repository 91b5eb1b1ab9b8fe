/* Gathers the kernel's sections, so that the runner can find all of its text and all of its data. */
SECTIONS {
	.ref_initcalls : { idle_initcalls_start = .; intel_idle.o(.initcall*) idle_initcalls_end = .; }
	/DISCARD/ : { *(.discard*) *(.initcall*) *(.exitcall*) *(___ksymtab*) *(.export_symbol) *(.note*) }
	.text : ALIGN(4096) {
		kernel_text_start = .;
		*(.text* .*.text .altinstr_replacement .altinstr_aux)
		kernel_text_end = .;
	}
	.ref_tables : ALIGN(64) {
		options_start = .; *(.init.setup) options_end = .;
		idle_parameters_start = .; intel_idle.o(__param) idle_parameters_end = .;
		alternatives_start = .; *(.altinstructions) alternatives_end = .;
	}
	.ref_objects : { *(.ref_objects) }
	.data : ALIGN(4096) {
		per_cpu_start = .; *(.data..percpu*) . = ALIGN(64); per_cpu_end = .;
		globals_start = .; *(.data* .bss* .init.data .ref.data COMMON) . = ALIGN(64); globals_end = .;
	}
}
