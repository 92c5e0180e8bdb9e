#pragma once

#include "core/ops/definition.h"

// Each family is the file of its name.

namespace sinew::operators {

std::vector<Operator> binary_operators();
std::vector<Operator> convolution_operators();
std::vector<Operator> generate_operators();
std::vector<Operator> indexing_operators();
std::vector<Operator> matrix_operators();
std::vector<Operator> movement_operators();
std::vector<Operator> normalize_operators();
std::vector<Operator> pad_operators();
std::vector<Operator> quantize_operators();
std::vector<Operator> ranking_operators();
std::vector<Operator> reduce_operators();
std::vector<Operator> reshape_operators();
std::vector<Operator> resize_operators();
std::vector<Operator> sampling_operators();
std::vector<Operator> selection_operators();
std::vector<Operator> unary_operators();

inline constexpr std::array kFamilies{
    binary_operators,   convolution_operators, generate_operators,  indexing_operators,
    matrix_operators,   movement_operators,    normalize_operators, pad_operators,
    quantize_operators, ranking_operators,     reduce_operators,    reshape_operators,
    resize_operators,   sampling_operators,    selection_operators, unary_operators,
};

}  // namespace sinew::operators
