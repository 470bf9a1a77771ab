#include <preheat/remote/remote.hpp>

#include "../c/calls.hpp"

preheat_status preheat_attach_remote(preheat_manager* manager) {
  using namespace preheat;
  return c_api::guarded([&] { remote::attach(c_api::manager_of(manager)); });
}
