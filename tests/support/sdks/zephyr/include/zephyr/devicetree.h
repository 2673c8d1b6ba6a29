/* This stands in for Zephyr's devicetree: `sram` is the system's RAM, `bank` is a memory region,
 * and `bare` is neither. A test defines CHOSEN_X as a node, and HAS_CHOSEN_X as 1. */
#define DT_JOIN(a, b) DT_JOIN_NOW(a, b)
#define DT_JOIN_NOW(a, b) a##b
#define DT_CHOSEN(property) CHOSEN_##property
#define DT_HAS_CHOSEN(property) HAS_CHOSEN_##property
#define DT_SAME_NODE(a, b) (DT_JOIN(a, _number) == DT_JOIN(b, _number))
#define DT_NODE_HAS_PROP(node, property) DT_JOIN(node, _has_##property)

#define CHOSEN_zephyr_sram sram
#define sram_number 1
#define bank_number 2
#define bare_number 3
#define bank_has_zephyr_memory_region 1
#define bank_region "BANK"
