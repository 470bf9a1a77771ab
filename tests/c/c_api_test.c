// The C API, from C. It runs in a scratch folder.

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <preheat/preheat.h>

static void expect(int holds, const char* condition, int line) {
  if (holds) return;
  fprintf(stderr, "line %d: %s (last error: %s)\n", line, condition, preheat_last_error());
  exit(1);
}

#define EXPECT(condition) expect(condition, #condition, __LINE__)
#define EXPECT_OK(call) EXPECT((call) == PREHEAT_OK)

/// Frees the bytes.
static int holds(preheat_bytes* bytes, const char* text) {
  const int is_same = bytes != NULL && preheat_bytes_size(bytes) == strlen(text) &&
                      memcmp(preheat_bytes_data(bytes), text, strlen(text)) == 0;
  preheat_bytes_free(bytes);
  return is_same;
}

static void write_text(const char* path, const char* text) {
  FILE* file = fopen(path, "w");
  EXPECT(file != NULL && fputs(text, file) >= 0 && fclose(file) == 0);
}

static preheat_manager* manager_in(const char* dir) {
  const preheat_config config = {.dir = dir};
  preheat_manager* manager = NULL;
  EXPECT_OK(preheat_manager_new(&config, &manager));
  return manager;
}

static int refuse(void* asked, const char* data, size_t size) {
  *(int*)asked += size == 4 && data[0] == 'c';
  return 0;
}

static void a_claim_compiles_once_and_tracks_files(preheat_manager* manager,
                                                   const preheat_key* key) {
  const preheat_claim_options tracking = {.tracks_inputs = 1, .wait_ms = PREHEAT_NEVER_WAIT};
  preheat_claim* first = NULL;
  preheat_claim* second = NULL;
  preheat_bytes* bytes = NULL;
  write_text("header", "1");
  EXPECT_OK(preheat_claim_new(manager, "aot", key, &tracking, &first));
  EXPECT(preheat_claim_status_of(first) == PREHEAT_CLAIM_GRANTED);
  EXPECT(preheat_claim_tier(first) == PREHEAT_TIER_NONE);
  EXPECT_OK(preheat_claim_new(manager, "aot", key, &tracking, &second));
  EXPECT(preheat_claim_status_of(second) == PREHEAT_CLAIM_BUSY);
  preheat_claim_free(second);

  EXPECT_OK(preheat_claim_add_file(first, "header"));
  EXPECT_OK(preheat_claim_commit(first, "code", 4));
  EXPECT(preheat_claim_commit(first, "more", 4) == PREHEAT_INVALID_ARGUMENT);
  preheat_claim_free(first);

  EXPECT_OK(preheat_claim_new(manager, "aot", key, NULL, &first));
  EXPECT(preheat_claim_tier(first) == PREHEAT_TIER_LOCAL);
  EXPECT_OK(preheat_claim_content(first, &bytes));
  preheat_bytes* again = NULL;
  EXPECT_OK(preheat_claim_content(first, &again));
  preheat_claim_free(first);
  EXPECT(preheat_bytes_data(bytes) == preheat_bytes_data(again));
  EXPECT(holds(bytes, "code") && holds(again, "code"));

  int asked = 0;
  const preheat_claim_options refusing = {.accept = refuse, .context = &asked};
  EXPECT_OK(preheat_claim_new(manager, "aot", key, &refusing, &first));
  EXPECT(asked == 1 && preheat_claim_status_of(first) == PREHEAT_CLAIM_GRANTED);
  EXPECT_OK(preheat_claim_fail(first, "no"));
  preheat_claim_free(first);

  write_text("header", "2");
  EXPECT_OK(preheat_get(manager, "aot", key, &bytes));
  EXPECT(bytes == NULL);
  EXPECT_OK(preheat_explain(manager, "aot", key, &bytes));
  EXPECT(holds(bytes, "kernel was cached, but header has changed"));

  preheat_stats stats;
  EXPECT_OK(preheat_stats_of(manager, "aot", &stats));
  EXPECT(stats.entries == 1 && stats.total.hits == 1 &&
         stats.tiers[PREHEAT_TIER_LOCAL].misses == 4);
}

static void bundles_carry_entries(const preheat_key* key) {
  preheat_manager* maker = manager_in("maker");
  preheat_manager* user = manager_in("user");
  int is_stored = 0;
  uint64_t count = 0;
  size_t lacking = 0;
  preheat_bytes* bytes = NULL;
  EXPECT_OK(preheat_put(maker, "pgo", key, "profile", 7, &is_stored));
  EXPECT_OK(preheat_save(maker, "bundle", &count));
  EXPECT(is_stored && count == 1);
  EXPECT_OK(preheat_prefetch(user, "pgo", &key, 1, &lacking));
  EXPECT(lacking == 1);
  EXPECT_OK(preheat_mount(user, "bundle", NULL));
  EXPECT_OK(preheat_load(user, "bundle", NULL));
  EXPECT_OK(preheat_get(user, "pgo", key, &bytes));
  EXPECT(preheat_load(user, "header", NULL) == PREHEAT_WRONG_FORMAT);
  preheat_manager_free(user);
  preheat_manager_free(maker);
  EXPECT(holds(bytes, "profile"));
}

static void failures_are_statuses(preheat_manager* manager, const preheat_key* key) {
  preheat_bytes* bytes = NULL;
  EXPECT(preheat_get(manager, "Bad/Type", key, &bytes) == PREHEAT_INVALID_ARGUMENT);
  EXPECT(strstr(preheat_last_error(), "Bad/Type") != NULL);
  EXPECT(preheat_get(manager, "aot", NULL, &bytes) == PREHEAT_INVALID_ARGUMENT);
  EXPECT(preheat_put(manager, "autotune", key, "{", 1, NULL) == PREHEAT_INVALID_ARGUMENT);

  preheat_key_builder* builder = preheat_key_builder_new("kernel");
  preheat_key_add_file(builder, "model", "absent.onnx");
  preheat_key_add_int(builder, "arch", 90);
  preheat_key* incomplete = NULL;
  EXPECT(preheat_key_build(builder, &incomplete) == PREHEAT_NOT_FOUND && incomplete == NULL);
  preheat_key_builder_free(builder);
}

int main(void) {
  preheat_manager* manager = manager_in("own");
  preheat_key* key = NULL;
  EXPECT_OK(preheat_key_from_text("kernel", 6, &key));
  EXPECT(strcmp(preheat_key_text(key, NULL), "kernel") == 0);
  a_claim_compiles_once_and_tracks_files(manager, key);
  bundles_carry_entries(key);
  failures_are_statuses(manager, key);
  preheat_key_free(key);
  preheat_manager_free(manager);
  return 0;
}
