/* Keys with one hash are told apart by asking Lua, one by one. So the keys that games build from
 * numbers and names must seldom share one. Only the hash tells a string from a freed one whose
 * address it has got. */
#include "../core/support/fixture.h"

#include "../../csrc/binding/store/common.c" /* NOLINT: the module exports none of it */

enum { SIDE = 250, KEYS = SIDE * SIDE, LONGEST_KEY = 40 };

static int compare_hashes(const void *one, const void *other) {
  uint32_t left = *(const uint32_t *)one;
  uint32_t right = *(const uint32_t *)other;
  return (left > right) - (left < right);
}

/* Two bytes of a text take each of their values. Random hashes would repeat about once. */
static int count_repeats(size_t length, size_t first, size_t second) {
  static uint32_t hashes[KEYS];
  char text[LONGEST_KEY + 1] = "player_0001_slot_0002_buff_0003_stack_04";
  for (int key = 0; key < KEYS; key++) {
    text[first] = (char)(key / SIDE);
    text[second] = (char)(key % SIDE);
    hashes[key] = twl_fingerprint_text(text, length).hash;
  }
  qsort(hashes, KEYS, sizeof *hashes, compare_hashes);
  int repeats = 0;
  for (int key = 1; key < KEYS; key++)
    repeats += hashes[key] == hashes[key - 1];
  return repeats;
}

static void texts_that_differ_in_two_places_seldom_share_a_hash(void **state) {
  (void)state;
  static const size_t lengths[] = {2, 3, 5, 8, 11, 15, 16, LONGEST_KEY};
  for (const size_t *length = lengths; length < lengths + COUNT(lengths); length++)
    for (size_t first = 0; first < *length - 1; first++)
      assert_in_range(count_repeats(*length, first, *length - 1), 0, KEYS / 100);
}

static unsigned find_name(twl_scheduler *scheduler, const char *name) {
  return twl_find_common(scheduler, twl_fingerprint_text(name, strlen(name)), 0, TWL_CALLBACK_BITS,
                         TWL_STRING_CHOICES);
}

/* A hot reloader can free a common string that is in use, by putting a copy in its place. */
static void another_text_at_a_common_strings_address_does_not_get_its_cell(void **state) {
  (void)state;
  twl_common cells[TWL_COMMON_COUNT] = {0};
  twl_scheduler scheduler = {.common = cells};
  char name[] = "buff_0";
  assert_int_equal(find_name(&scheduler, name), TWL_NOT_COMMON);
  unsigned cell = find_name(&scheduler, name);
  assert_int_not_equal(cell, TWL_NOT_COMMON);
  cells[cell].users = 1;
  for (int last = 1; last < SIDE; last++) {
    name[strlen(name) - 1] = (char)last;
    assert_int_equal(find_name(&scheduler, name) == cell, last == '0');
  }
}

/* Two large integer keys may have one hash. Neither has an address to tell them apart. */
static void a_value_with_no_address_gets_no_cell(void **state) {
  (void)state;
  twl_common cells[TWL_COMMON_COUNT] = {0};
  twl_scheduler scheduler = {.common = cells};
  twl_fingerprint integer = {NULL, 2};
  for (int times = 0; times < 3; times++)
    assert_int_equal(twl_find_common(&scheduler, integer, 0, TWL_KEY_BITS, TWL_STRING_CHOICES),
                     TWL_NOT_COMMON);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(texts_that_differ_in_two_places_seldom_share_a_hash),
      cmocka_unit_test(another_text_at_a_common_strings_address_does_not_get_its_cell),
      cmocka_unit_test(a_value_with_no_address_gets_no_cell),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
