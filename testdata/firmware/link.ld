/* Flash starts at address 0, which is also where the linker leaves the variables that it drops. */
MEMORY { FLASH (rx) : ORIGIN = 0, LENGTH = 64K  RAM (rw) : ORIGIN = 0x20000000, LENGTH = 32K }
ENTRY(reset)
SECTIONS {
    .text : { KEEP(*(.vectors)) *(.text*) } > FLASH
    .rodata : { *(.rodata*) } > FLASH
    .data : ALIGN(8) { data_start = .; *(.data*) . = ALIGN(4); data_end = .; } > RAM AT > FLASH
    .bss : ALIGN(8) { bss_start = .; *(.bss*) . = ALIGN(4); bss_end = .; } > RAM
    .stack (NOLOAD) : ALIGN(8) { . += 1K; stack_top = .; } > RAM
    data_load = LOADADDR(.data);
}
