#pragma once

#include <boost/serialization/version.hpp>

#include <preheat/engine/engine.hpp>

namespace preheat::detail {

/// All of an engine but its bytes, as docs/formats/engine.md has it. A later field goes last, under
/// `if (version >= N)` and with a `BOOST_CLASS_VERSION` of N, so that older entries still load.
struct EngineMetadata {
  Engine engine;

  template <class Archive>
  void serialize(Archive& archive, unsigned version) {
    archive & engine.input_names & engine.output_names & engine.weight_name_map &
        engine.requires_output_allocator & engine.input_specs & engine.settings & engine.weights;
    if (version >= 1) archive & engine.fields;
  }
};

}  // namespace preheat::detail

BOOST_CLASS_VERSION(preheat::detail::EngineMetadata, 1)
