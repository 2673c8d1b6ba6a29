// For each row, the table has the weights of each group of sums, block by block, with no padding.
// After the rows it has the biases and factors of each four units.
#include "plugins/tuned/helium/dense_rows.hpp"

#include <algorithm>
#include <array>

#include "plugins/tuned/helium/rounding.hpp"

namespace toolkit::plugins::tuned::helium {
namespace {

constexpr const char* kRowSums[] = {"r0", "r2", "r4", "r6", "r8", "r10", "r12", "lr"};
constexpr std::int64_t kRowGroup = 8;
constexpr std::int64_t kMostRowUnroll = 3;

std::int64_t row_size_of(const sdk::Operator& op) {
  return op.input(0).elements() / op.input(0).dim(1);
}

/// It defines a tkt_mve_row_loop. r1 is the input, r3 the weights, r5 and r7 the sums and their
/// end, and r9 and r11 the start of the row and the end of its full blocks.
std::string define_row_loop(std::int64_t group, std::int64_t row_size, bool is_unsigned,
                            const sdk::Emitter& out) {
  const std::span sums(kRowSums, static_cast<std::size_t>(group));
  const std::int64_t blocks = row_size / kVectorBytes;
  const std::int64_t rest = row_size % kVectorBytes;
  const std::int64_t unroll = std::min(blocks, kMostRowUnroll);
  const std::int64_t head = blocks < 2 * unroll ? blocks : blocks % kMostRowUnroll;
  std::string list;
  for (const char* sum : sums) list += (list.empty() ? "{" : ", ") + std::string(sum);

  Listing code;
  const auto sum_block = [&](std::int64_t bytes) {
    if (bytes == kVectorBytes) {
      code.add("vldrb.8", "q0", "[r1]", bytes);
    } else {
      code.add_masked("vldrb.8", "q0", "[r1]");  // The other lanes become 0.
    }
    for (const char* sum : sums) {
      code.add("vldrb.8", "q1", "[r3]", bytes);
      code.add(is_unsigned ? "vmlava.u8" : "vmlava.s8", sum, "q0", "q1");
    }
  };
  code.fence("push {r4-r11, lr}");
  code.add("ldr", "r11", at("sp", kScalarSaveBytes));
  code.add("and", "r4", "r11", kVectorBytes - 1);
  code.add("vctp.8", "r4");
  code.add("sub", "r11", "r11", "r4");
  code.add("add", "r11", "r11", "r2");
  code.add("mov", "r5", "r0");
  code.add("mov", "r7", "r1");
  code.add("mov", "r9", "r2");
  code.fence("1:");
  code.fence("ldm r5, " + list + "}");
  code.add("mov", "r1", "r9");
  for (std::int64_t i = 0; i < head; ++i) sum_block(kVectorBytes);
  if (head < blocks) {
    code.fence("2:");
    for (std::int64_t i = 0; i < unroll; ++i) sum_block(kVectorBytes);
    code.add("cmp", "r1", "r11");
    code.fence("bne 2b");
  }
  if (rest != 0) sum_block(rest);
  code.fence("stm r5!, " + list + "}");
  code.fence("cmp r5, r7");
  code.fence("bne 1b");
  code.fence("pop {r4-r11, pc}");
  return code.define("tkt_mve_row", {group, head, head < blocks, rest, is_unsigned},
                     "TKT_MVE_ROW_PARAMETERS", out);
}

/// It defines a tkt_mve_round_loop. r1 is the sums, r2 the output, and r4 counts the units left.
std::string define_round_loop(const LayerConstants& constants, const sdk::Emitter& out) {
  const Rounding rounding(constants);
  const std::string frame = " sp, sp, #" + std::to_string(rounding.stack_bytes());
  Listing code;
  code.fence("push {r4-r6, lr}");
  code.fence("sub" + frame);
  code.add("mov", "r12", "r3");
  code.add("ldr", "r3", at("r0", 0));
  code.add("sub", "r3", "r3", 4);
  code.add("ldrd", "r4", "lr", at("r0", 4));
  code.add("ldrd", "r5", "r6", at("r0", 12));
  rounding.save_limits("r5", "r6", "q1", code);
  code.fence("1:");
  Cursor table(4, 124);
  code.add("vctp.32", "r4");
  code.add_masked("vldrw.32", "q0", "[r1]", kVectorBytes);
  code.add("vsub.i32", "q0", "q0", "r12");
  code.add("vldrw.32", "q1", table.next(kVectorBytes));
  code.add("vadd.i32", "q0", "q0", "q1");
  rounding.rescale({"q0"}, "q2", table, code, true);
  code.add("vqmovnb.s32", "q0", "q0");
  code.add("vqadd.s16", "q0", "q0", "lr");
  rounding.narrow('b', "q0", "q0", code);
  rounding.clamp("q0", "q1", code);
  code.add_masked("vstrb.32", "q0", "[r2]", 4);
  code.add("subs", "r4", "r4", 4);
  code.fence("bgt 1b");
  code.fence("add" + frame);
  code.fence("pop {r4-r6, pc}");
  return code.define("tkt_mve_round", {rounding.trait()}, "TKT_MVE_ROUND_PARAMETERS", out);
}

void put_rows(const sdk::Operator& op, const LayerConstants& constants, PackedWords& table) {
  const std::int64_t row_size = row_size_of(op);
  const std::int64_t units = op.input(1).dim(0);
  const std::int64_t sums = dense_row_sums(op);
  for (std::int64_t row = 0; row < op.input(0).elements(); row += row_size) {
    for (std::int64_t first = 0; first < sums; first += kRowGroup) {
      for (std::int64_t block = row; block < row + row_size; block += kVectorBytes) {
        for (std::int64_t unit = first; unit < std::min(first + kRowGroup, sums); ++unit) {
          for (std::int64_t k = block; k < std::min(block + kVectorBytes, row + row_size); ++k)
            table.put(unit < units ? constants.weight(unit, k) : constants.weight_zero_point(), 1);
        }
      }
    }
  }
}

}  // namespace

std::int64_t dense_row_sums(const sdk::Operator& op) {
  return op.input(1).dim(0) + (op.input(1).zero_point() != 0 ? 1 : 0);
}

void emit_dense_rows(const Emission& emission, const Layer& layer) {
  const auto& [op, setting, kernel, values, call, out] = emission;
  const LayerConstants constants(layer, op, values);
  const std::int64_t units = layer.window.output_channels;
  const std::int64_t sums = dense_row_sums(op);
  PackedWords table;
  put_rows(op, constants, table);
  const std::size_t weight_words = table.words().size();
  for (std::int64_t size = sums * layer.products; size % 4 != 0; ++size) table.put(0, 1);
  for (std::int64_t first = 0; first < units; first += 4) {
    const std::array lanes{first, first + 1, first + 2, first + 3};
    Rounding(constants).put_biases(lanes, table);
    Rounding(constants).put_factors(lanes, table);
  }

  ship({"tkt_mve_core.h", "tkt_layer.h", "tkt_mve.h", "tkt_mve_dense_rows.c"}, out);
  const std::string name = out.table("packed", table.words());
  Params params;
  params.set("factors", name + " + " + std::to_string(weight_words));
  params.set("units", units);
  params.set_output("", values);
  params.set("weights", name);
  params.set("rows", op.input(0).dim(1));
  params.set("row_size", row_size_of(op));
  params.set("sums", sums);
  const auto set_loop = [&](const char* member, std::int64_t group) {
    params.set(member, define_row_loop(group, row_size_of(op), constants.is_unsigned(), out));
  };
  if (sums >= kRowGroup) set_loop("eights", kRowGroup);
  if (sums % kRowGroup != 0) set_loop("rest", sums % kRowGroup);
  params.set("finish", define_round_loop(constants, out));
  write_call(emission, "tkt_mve_dense_rows", params, {1, 2});
}

void count_dense_rows(const Emission& emission, costs::Work& work) {
  const sdk::Operator& op = emission.op;
  const std::int64_t rows = op.input(0).dim(1);
  const std::int64_t sums = dense_row_sums(op);
  const std::int64_t groups = (sums + kRowGroup - 1) / kRowGroup;
  const std::int64_t blocks = (row_size_of(op) + kVectorBytes - 1) / kVectorBytes;
  work.kernel = "tkt_mve_dense_rows";
  work.count("loops", rows * (sums > kRowGroup && sums % kRowGroup != 0 ? 2 : 1));
  work.count("groups", rows * groups);
  work.count("loads", rows * blocks * (sums + groups));
  work.count("units", sums);
}

}  // namespace toolkit::plugins::tuned::helium
