#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace sinew {

/// What to do about symbolic links anywhere in a path.
enum class Links { Followed, Refused };

/// The whole of a regular file. Throws an Error that names the path and the reason.
std::vector<std::byte> read_file(const std::string& path);
/// The same, into the memory that `allocate` gives for the file's size.
void read_file(const std::string& path, const std::function<std::byte*(size_t)>& allocate,
               Links links = Links::Followed);

/// Readers see the old content or the new, whatever befalls the writer. Creates the folder if need be.
void write_file_atomically(const std::string& path, std::string_view content);

/// `name` under Sinew's folder in the user's cache.
std::string cache_path(const std::string& name);

std::string sha256(std::span<const std::byte> bytes);

}  // namespace sinew
