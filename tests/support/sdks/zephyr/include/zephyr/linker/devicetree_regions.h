#define LINKER_DT_NODE_REGION_NAME(node) DT_JOIN(node, _region)
