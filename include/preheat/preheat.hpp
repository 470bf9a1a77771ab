#pragma once

// All of preheat but the remote tier and the compiler adapters, which need other libraries.

#include <preheat/artifact_manager.hpp>
#include <preheat/autotune.hpp>
#include <preheat/bundle/merge.hpp>
#include <preheat/bundle/mounted.hpp>
#include <preheat/bundle/reader.hpp>
#include <preheat/bundle/signature.hpp>
#include <preheat/bundle/writer.hpp>
#include <preheat/core/archive/in.hpp>
#include <preheat/core/archive/out.hpp>
#include <preheat/core/device.hpp>
#include <preheat/core/file.hpp>
#include <preheat/core/host.hpp>
#include <preheat/core/log.hpp>
#include <preheat/core/shared_library.hpp>
#include <preheat/engine/engine_cache.hpp>
#include <preheat/graph/fingerprint.hpp>
#include <preheat/graph/graph_file.hpp>
#include <preheat/graph/region_tracker.hpp>
#include <preheat/heuristic/auto_heuristic.hpp>
#include <preheat/heuristic/codegen.hpp>
#include <preheat/heuristic/evaluate.hpp>
#include <preheat/heuristic/selector.hpp>
#include <preheat/heuristic/train.hpp>
#include <preheat/interop/convert.hpp>
#include <preheat/interop/pack.hpp>
#include <preheat/interop/unpack.hpp>
#include <preheat/interop/warm_caches.hpp>
#include <preheat/operators/operator_cache.hpp>
#include <preheat/preheat.h>
#include <preheat/store/disk_cache.hpp>
#include <preheat/store/upkeep.hpp>
