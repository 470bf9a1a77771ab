// Compiles once through the C API. The "compiler" turns text to upper case.

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <preheat/preheat.h>

static void check(preheat_status status) {
  if (status == PREHEAT_OK) return;
  fprintf(stderr, "%s\n", preheat_last_error());
  exit(1);
}

int main(void) {
  char source[] = "hello";
  preheat_key_builder* builder = preheat_key_builder_new("greeting");
  preheat_key_add_bytes(builder, "source", source, strlen(source));
  preheat_key_add_shown(builder, "compiler", "upper 1");
  preheat_key* key = NULL;
  check(preheat_key_build(builder, &key));
  preheat_key_builder_free(builder);

  preheat_claim* claim = NULL;
  check(preheat_claim_new(NULL, "inductor", key, NULL, &claim));
  const int is_hit = preheat_claim_status_of(claim) == PREHEAT_CLAIM_HIT;
  if (!is_hit) {
    for (char* letter = source; *letter != '\0'; ++letter) *letter = (char)toupper(*letter);
    check(preheat_claim_commit(claim, source, strlen(source)));
  }

  preheat_bytes* code = NULL;
  check(preheat_claim_content(claim, &code));
  printf("%s %.*s\n", is_hit ? "found" : "compiled", (int)preheat_bytes_size(code),
         preheat_bytes_data(code));
  preheat_bytes_free(code);
  preheat_claim_free(claim);
  preheat_key_free(key);
  return 0;
}
