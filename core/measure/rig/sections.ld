/* Follows a board's script. What is the rig's own goes in sections named .rig*. */
ENTRY(rig_reset)
PROVIDE(net_trace = rig_step);
PROVIDE(rig_centiseconds = rig_fpgaio + 0x14);
PROVIDE(rig_counter = rig_fpgaio + 0x18);

/* Arenas that have a section go into BANK, which the start-up code does not clear. */
rig_bank = ORIGIN(BANK);
INCLUDE regions.ld

SECTIONS {
  .rig_text : {
    KEEP(*(.vectors)) *(.rig_text.*) *rig.o(.text* .*rodata*) *rig_main.o(.text* .*rodata*)
  } > CODE
  /* The rig's size must not move the model's code within a line of flash. */
  .text ALIGN(4096) : { *(.text .text.*) } > CODE
  .ARM.exidx : { *(.ARM.exidx*) } > CODE
  .rodata : { *(.rodata .rodata.* .srodata*) } > CONSTANTS
  .rig_storage : { *(.rig_storage) } > CONSTANTS

  /* First, so that an overflow leaves RAM and spares the data. */
  .rig_stack (NOLOAD) : { rig_stack_bottom = .; . += 64K; rig_stack_top = .; } > RAM

  .data : ALIGN(4) { *(.data .data.* .sdata*) } > RAM AT > CONSTANTS
  rig_data_start = ADDR(.data);
  rig_data_end = ADDR(.data) + SIZEOF(.data);
  rig_data_load = LOADADDR(.data);

  INCLUDE net.ld

  .rig (NOLOAD) : ALIGN(4) { rig_zero_start = .; *rig.o(.*bss*) *rig_main.o(.*bss*) } > RAM AT > RAM
  .bss (NOLOAD) : { *(SORT_BY_ALIGNMENT(.bss*) SORT_BY_ALIGNMENT(.sbss*) COMMON) } > RAM AT > RAM
  __bss_start__ = ADDR(.bss);
  __bss_end__ = ADDR(.bss) + SIZEOF(.bss);
  rig_zero_end = ADDR(.bss) + SIZEOF(.bss);
}
