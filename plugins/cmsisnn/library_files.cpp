#include "plugins/cmsisnn/library_files.hpp"

#include <algorithm>
#include <map>

namespace toolkit::cmsisnn {
namespace {

constexpr std::string_view kPrefix = "arm_";

struct LibraryFile {
  const char* group;  // its folder, less "Functions"
  std::vector<std::string_view> needs;
};

/// A file has the name of its function. Here all names are without kPrefix.
const LibraryFile& library_file(std::string_view name) {
  static const std::map<std::string_view, LibraryFile> files{
      {"elementwise_add_s16", {"BasicMath"}},
      {"elementwise_add_s8", {"BasicMath"}},
      {"elementwise_mul_s16", {"BasicMath"}},
      {"elementwise_mul_s8", {"BasicMath"}},
      {"maximum_s8", {"BasicMath"}},
      {"minimum_s8", {"BasicMath"}},
      {"convolve_1_x_n_s8", {"Convolution", {"convolve_s8", "nn_mat_mult_nt_t_s8"}}},
      {"convolve_1x1_s4", {"Convolution", {"nn_mat_mult_nt_t_s4"}}},
      {"convolve_1x1_s4_fast", {"Convolution", {"nn_mat_mult_nt_t_s4"}}},
      {"convolve_1x1_s8", {"Convolution", {"nn_mat_mult_nt_t_s8"}}},
      {"convolve_1x1_s8_fast",
       {"Convolution",
        {"nn_mat_mult_kernel_s8_s16", "nn_mat_mult_nt_t_s8", "s8_to_s16_unordered_with_offset"}}},
      {"convolve_get_buffer_sizes_s8", {"Convolution"}},
      {"convolve_s16", {"Convolution", {"nn_mat_mult_kernel_s16", "nn_mat_mult_nt_t_s16"}}},
      {"convolve_s4",
       {"Convolution",
        {"nn_mat_mult_kernel_s4_s16", "nn_mat_mult_nt_t_s4", "q7_to_q15_with_offset"}}},
      {"convolve_s8",
       {"Convolution",
        {"nn_mat_mult_kernel_row_offset_s8_s16", "nn_mat_mult_kernel_s8_s16", "nn_mat_mult_nt_t_s8",
         "q7_to_q15_with_offset", "s8_to_s16_unordered_with_offset"}}},
      {"depthwise_conv_3x3_s8", {"Convolution"}},
      {"depthwise_conv_fast_s16",
       {"Convolution",
        {"depthwise_conv_get_buffer_sizes_s16", "depthwise_conv_s16",
         "nn_depthwise_conv_nt_t_s16"}}},
      {"depthwise_conv_get_buffer_sizes_s16", {"Convolution"}},
      {"depthwise_conv_get_buffer_sizes_s8", {"Convolution", {"convolve_get_buffer_sizes_s8"}}},
      {"depthwise_conv_s16", {"Convolution"}},
      {"depthwise_conv_s4", {"Convolution"}},
      {"depthwise_conv_s4_opt",
       {"Convolution", {"nn_depthwise_conv_nt_t_s4", "q7_to_q15_with_offset"}}},
      {"depthwise_conv_s8", {"Convolution"}},
      {"depthwise_conv_s8_opt",
       {"Convolution",
        {"depthwise_conv_get_buffer_sizes_s8", "depthwise_conv_s8", "nn_depthwise_conv_nt_t_s8",
         "q7_to_q15_with_offset"}}},
      {"nn_mat_mult_kernel_row_offset_s8_s16", {"Convolution"}},
      {"nn_mat_mult_kernel_s16", {"Convolution"}},
      {"nn_mat_mult_kernel_s4_s16", {"Convolution"}},
      {"nn_mat_mult_kernel_s8_s16", {"Convolution"}},
      {"transpose_conv_s8", {"Convolution", {"nn_transpose_conv_row_s8_s32"}}},
      {"batch_matmul_s16", {"FullyConnected", {"nn_vec_mat_mult_t_s16_s16"}}},
      {"batch_matmul_s8", {"FullyConnected", {"vector_sum_s8", "nn_vec_mat_mult_t_s8"}}},
      {"fully_connected_per_channel_s8", {"FullyConnected", {"nn_vec_mat_mult_t_per_ch_s8"}}},
      {"fully_connected_s16", {"FullyConnected", {"nn_vec_mat_mult_t_s16"}}},
      {"fully_connected_s4", {"FullyConnected", {"nn_vec_mat_mult_t_s4"}}},
      {"fully_connected_s8", {"FullyConnected", {"nn_vec_mat_mult_t_s8"}}},
      {"vector_sum_s8", {"FullyConnected"}},
      {"nn_depthwise_conv_nt_t_s16", {"NNSupport"}},
      {"nn_depthwise_conv_nt_t_s4", {"NNSupport"}},
      {"nn_depthwise_conv_nt_t_s8", {"NNSupport"}},
      {"nn_mat_mult_nt_t_s16", {"NNSupport"}},
      {"nn_mat_mult_nt_t_s4", {"NNSupport"}},
      {"nn_mat_mult_nt_t_s8", {"NNSupport"}},
      {"nn_transpose_conv_row_s8_s32", {"NNSupport"}},
      {"nn_vec_mat_mult_t_per_ch_s8", {"NNSupport"}},
      {"nn_vec_mat_mult_t_s16", {"NNSupport"}},
      {"nn_vec_mat_mult_t_s16_s16", {"NNSupport"}},
      {"nn_vec_mat_mult_t_s4", {"NNSupport"}},
      {"nn_vec_mat_mult_t_s8", {"NNSupport"}},
      {"nn_vec_mat_mult_t_svdf_s8", {"NNSupport"}},
      {"q7_to_q15_with_offset", {"NNSupport"}},
      {"s8_to_s16_unordered_with_offset", {"NNSupport"}},
      {"avgpool_get_buffer_sizes_s8", {"Pooling"}},
      {"avgpool_s16", {"Pooling"}},
      {"avgpool_s8", {"Pooling", {"avgpool_get_buffer_sizes_s8"}}},
      {"max_pool_s16", {"Pooling"}},
      {"max_pool_s8", {"Pooling"}},
      {"svdf_s8", {"SVD", {"nn_vec_mat_mult_t_s8"}}},
      {"svdf_state_s16_s8", {"SVD", {"nn_vec_mat_mult_t_svdf_s8"}}},
      {"nn_softmax_common_s8", {"Softmax"}},
      {"softmax_s8", {"Softmax", {"nn_softmax_common_s8"}}},
  };
  return files.at(name);
}

}  // namespace

std::vector<std::string> library_files(std::string_view function) {
  std::vector<std::string_view> names{function.substr(kPrefix.size())};
  std::vector<std::string> paths;
  while (paths.size() < names.size()) {
    const std::string_view name = names[paths.size()];
    const LibraryFile& file = library_file(name);
    paths.push_back(std::string("Source/") + file.group + "Functions/" + std::string(kPrefix) +
                    std::string(name) + ".c");
    for (const std::string_view needed : file.needs) {
      if (std::ranges::count(names, needed) == 0) names.push_back(needed);
    }
  }
  return paths;
}

}  // namespace toolkit::cmsisnn
