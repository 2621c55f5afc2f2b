/* qemu's RAM starts as zeros, so nothing clears .bss. */
MEMORY {
    flash : ORIGIN = 0, LENGTH = 256K
    ram : ORIGIN = 0x20000000, LENGTH = ram_bytes
}

SECTIONS {
    .text : { KEEP(*(.vectors)) *(.text*) *(.rodata* .got*) } > flash
    .ARM.exidx : { *(.ARM.exidx*) } > flash
    .data : { data_start = .; *(.data*) data_end = .; } > ram AT > flash
    .bss (NOLOAD) : { *(.bss*) *(COMMON) end = ALIGN(8); } > ram
    data_in_flash = LOADADDR(.data);
    stack_top = ORIGIN(ram) + LENGTH(ram);
}
