#pragma once

// What the manual's code takes as given. test_docs.py compiles each piece of it after this.

#include <preheat/preheat.hpp>

namespace given {

using preheat::ArtifactType;
using preheat::Bytes;
using namespace preheat::heuristic;

struct Kernel {
  std::string id;
};
struct MatmulShape {
  template <class Archive>
  void serialize(Archive& /*archive*/, unsigned /*version*/) {}
};

extern preheat::ArtifactManager manager;
extern const preheat::Key key;
extern const std::vector<preheat::Key> keys;
extern preheat::Graph graph;
extern const preheat::Node node;
extern const preheat::OperatorFiles files;
extern const Context context;
extern const MatmulShape shape, options;
extern const std::vector<Kernel> kernels;
extern const std::vector<Timing> timings;
extern const std::vector<std::string> kernel_ids, offered_names;
extern const std::string source, version, global_state, weights;
extern const int line, rows, m, k;
extern float *a, *b, *c;

Bytes compile(const std::string&);
Bytes build_plan();
preheat::OperatorFiles tune(const MatmulShape&);
bool driver_can_load(const Bytes&);
int time_all_block_sizes();
double seconds(const std::string&);
Bytes refit(const Bytes&, const std::string&);
void run(const std::string&);

}  // namespace given
