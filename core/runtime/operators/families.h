#pragma once

#include "core/runtime/operators/definition.h"

// Each family is the file of its name.

namespace sinew::operators {

std::vector<Operator> binary_operators();
std::vector<Operator> convolution_operators();
std::vector<Operator> indexing_operators();
std::vector<Operator> movement_operators();
std::vector<Operator> pad_operators();
std::vector<Operator> ranking_operators();
std::vector<Operator> reduce_operators();
std::vector<Operator> reshape_operators();
std::vector<Operator> resize_operators();
std::vector<Operator> unary_operators();

inline constexpr std::array kFamilies{
    binary_operators,  convolution_operators, indexing_operators, movement_operators, pad_operators,
    ranking_operators, reduce_operators,      reshape_operators,  resize_operators,   unary_operators,
};

}  // namespace sinew::operators
