#include "plugins/portable/irregular/irregular.hpp"
#include "plugins/portable/kernels/tkp_kind.h"

namespace toolkit::plugins::portable {
namespace {

template <Builder build>
LayerPointer with_own_costs(const sdk::Operator& op, const sdk::Values& values,
                            sdk::Kernel& kernel) {
  LayerPointer layer = build(op, values, kernel);
  layer->cost_family = "portable_irregular";
  return layer;
}

template <Builder build>
constexpr Record irregular(std::string_view name, std::string_view operands, Types types,
                           Sharing sharing = Sharing::none) {
  return built<with_own_costs<build>>(name, operands, types, sharing);
}

/// Only preparing reads all the codes, since planning asks many times.
constexpr Record decoding_record() {
  Record record = irregular<build_decode>("TFLM_DECODE", ".*>.*", {});
  record.prepare = [](const sdk::Operator& op, const sdk::Values& values) {
    sdk::Kernel unused;
    LayerPointer layer = with_own_costs<build_decode>(op, values, unused);
    check_codes(op, *layer);
    return unless_empty(op, std::move(layer));
  };
  return record;
}

constexpr Types kWideNumbers{TK_FLOAT32, TK_INT32, TK_INT64};
constexpr Types kConditions = kNumbers | Types{TK_UINT32, TK_BOOL};

constexpr Record kIrregularRecords[] = {
    irregular<build_bcq_dense>("BCQ_FULLY_CONNECTED", "TTitI>T", kReal),
    irregular<build_bcq_gather>("BCQ_GATHER", "TixI>T", kReal),
    irregular<build_fake_quant>("FAKE_QUANT", "T>T", kReal, Sharing::elementwise),
    irregular<build_instance_norm>("INSTANCE_NORM", "TTT>T", kReal),
    irregular<build_response_norm>("LOCAL_RESPONSE_NORMALIZATION", "T>T", kReal),
    irregular<build_diagonal>("MATRIX_DIAG", "T>T", kAll),
    irregular<build_diagonal>("MATRIX_SET_DIAG", "TT>T", kAll),
    irregular<build_suppression>("NON_MAX_SUPPRESSION_V4", "TTiTT>ii", kReal),
    irregular<build_suppression>("NON_MAX_SUPPRESSION_V5", "TTiTTT>iTi", kReal),
    irregular<build_range>("RANGE", "TTT>T", kWideNumbers),
    irregular<build_reverse_sequence>("REVERSE_SEQUENCE", "Tx>T", kAll),
    irregular<build_scatter>("SCATTER_ND", "xTx>T", kNumbers | Types{TK_BOOL}),
    irregular<build_segment_sum>("SEGMENT_SUM", "Tx>T", kWideNumbers),
    irregular<build_sparse_to_dense>("SPARSE_TO_DENSE", "xxTT>T", kAll),
    irregular<build_top_k>("TOPK_V2", "T.>T.", kNumbers),
    irregular<build_unique>("UNIQUE", "T>Tx", kNumbers),
    irregular<build_where>("WHERE", "T>x", kConditions),
};

/// The host makes all but the last, in core/rewrite/counts.cpp.
constexpr Record kIrregularCustomRecords[] = {
    irregular<build_range>("COUNTED_RANGE", "TTT>Ti", kWideNumbers),
    irregular<build_segment_sum>("COUNTED_SEGMENT_SUM", "Tx>Ti", kWideNumbers),
    irregular<build_unique>("COUNTED_UNIQUE", "T>Txi", kNumbers),
    irregular<build_where>("COUNTED_WHERE", "T>xi", kConditions),
    irregular<build_fill_room>("FILL_ROOM", "TT..>T", kAll),
    irregular<build_take_count>("TAKE_COUNT", "T>i", {TK_INT16, TK_INT32, TK_INT64}),
    decoding_record(),
};

}  // namespace

std::int32_t kind_of_elements(const sdk::Tensor& tensor) {
  if (tensor.type() == TK_FLOAT32) return TKP_KIND_F32;
  if (tensor.type() == TK_INT8) return TKP_KIND_S8;
  switch (bytes_per_element(tensor)) {
    case 1:
      return TKP_KIND_U8;
    case 2:
      return TKP_KIND_S16;
    case 4:
      return TKP_KIND_S32;
    default:
      return TKP_KIND_S64;
  }
}

std::int64_t count_output_of(const sdk::Operator& op, std::size_t own) {
  if (op.output_count() == own) return 0;
  expect_one_element(op.output(own));
  return static_cast<std::int64_t>(own);
}

void expect_one_element(const sdk::Tensor& tensor) {
  if (tensor.elements() == 1) return;
  throw std::invalid_argument("tensor '" + std::string(tensor.raw().name) + "' must be one value");
}

std::span<const Record> irregular_records() { return kIrregularRecords; }
std::span<const Record> irregular_custom_records() { return kIrregularCustomRecords; }

}  // namespace toolkit::plugins::portable
