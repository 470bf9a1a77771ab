#include <fmt/format.h>
#include <fmt/ranges.h>

#include <preheat/core/archive/in.hpp>
#include <preheat/core/archive/out.hpp>
#include <preheat/core/digest.hpp>
#include <preheat/detail/core/file.hpp>
#include <preheat/detail/core/folder.hpp>
#include <preheat/heuristic/model.hpp>

namespace preheat::heuristic {
namespace {

constexpr std::string_view model_magic = "preheatH";

Model parse_model(const Bytes& bytes) {
  InArchive archive(bytes.slice(model_magic.size()));
  if (const auto version = archive.read<std::uint32_t>(); version != Model::format_version) {
    throw Error(ErrorCode::unsupported_version, "its format is version {}, and not {}", version,
                Model::format_version);
  }
  const auto checksum = archive.read<Checksum>();
  const auto body = archive.read<Bytes>();
  archive.expect_end();
  if (checksum_of(body.view()) != checksum)
    throw Error(ErrorCode::damaged, "it fails its checksum");
  return Model(decode<Model::Data>(body));
}

}  // namespace

Model::Model(Data data) : data_(std::move(data)) {
  for (const std::string& choice : data_.choices) index_of_.emplace(choice, index_of_.size());
  const Forest& forest = data_.forest;
  if (data_.inputs.empty() || !forest.is_sound(data_.inputs.size()) ||
      forest.base.size() != data_.choices.size() || index_of_.size() != data_.choices.size() ||
      data_.importance.size() != forest.formulas.size()) {
    throw Error(ErrorCode::damaged, "the model's parts do not fit each other");
  }
}

Model Model::from_bytes(const Bytes& bytes, std::string_view name) {
  if (!bytes.view().starts_with(model_magic)) {
    throw Error(ErrorCode::wrong_format,
                "{} is not a heuristic model; `preheat heuristic train` makes one", name);
  }
  try {
    return parse_model(bytes);
  } catch (const Error& error) {
    throw Error(error.code(), "{} cannot be read: {}; copy or train it again", name, error.what());
  }
}

bool Model::is_in(const std::filesystem::path& path) {
  const auto status = detail::status_of(path, detail::Links::follow);
  if (!status || status->kind != detail::FileStatus::Kind::file) return false;
  const auto file = detail::File::open(path, detail::File::Access::read);
  return file.read_at(0, model_magic.size()).view() == model_magic;
}

Model Model::load(const std::filesystem::path& path) {
  return from_bytes(read_file(path), path.native());
}

Bytes Model::to_bytes() const {
  const std::string body = encode(data_);
  return std::string(model_magic) + encode(Model::format_version, checksum_of(body), body);
}

std::string Model::name_of(const Formula& formula) const {
  using Form = Formula::Form;
  std::vector<std::string> parts;
  std::string divisors;
  for (const std::uint16_t term : formula.terms) {
    if (term == 0) continue;
    const std::string& name = data_.inputs[Formula::input_of(term)].column.name;
    if (Formula::form_of(term) == Form::plain) {
      parts.push_back(name);
    } else if (Formula::form_of(term) == Form::alignment) {
      parts.push_back("alignment(" + name + ")");
    } else if (formula.join == Formula::Join::product) {
      divisors += " / " + name;
    } else {
      parts.push_back("1/" + name);
    }
  }
  if (parts.empty()) parts.emplace_back("1");
  if (formula.join == Formula::Join::least) return fmt::format("min({})", fmt::join(parts, ", "));
  return fmt::format("{}{}", fmt::join(parts, formula.join == Formula::Join::sum ? " + " : " * "),
                     divisors);
}

}  // namespace preheat::heuristic
