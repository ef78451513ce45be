/* The store: the Lua values of timers, and their keys. */
#ifndef TWL_STORE_H
#define TWL_STORE_H

#include "../base/base.h"

/* The bits of a timer's tag. The first five fields say which values are stored for it, and they are
 * stored in this order, with the callback first. */
enum {
  TWL_ARGUMENT_COUNT = 3,    /* a mask */
  TWL_OWN_CALLBACK = 1 << 2, /* else the callback is the common one that the top bits name */
  TWL_KEYED = 1 << 3,        /* it has a key that its group does not hold: see keys.c */
  TWL_CRON = 1 << 4,         /* the value is its entry: see timer/cron.lua */
  TWL_OPTIONS = 1 << 5,      /* the value is a name, or a table of options: see timer/options.lua */
  TWL_VALUES = (1 << 6) - 1, /* a mask of all the above */
  TWL_PACKED = 1 << 6,       /* its one argument holds them all, as { count, ... } */
  TWL_METHOD = 1 << 7,       /* the callback is the name of a method */
  TWL_TASK_TIMER = 1 << 8,   /* the arguments are a task and its thread */
  TWL_COMMON_SHIFT = 9,
};

/* ---- common.c: callbacks and keys that many timers share ---- */

/* The cells for callbacks come first. */
enum {
  TWL_CALLBACK_BITS = 7,
  TWL_KEY_BITS = 6,
  TWL_FIRST_COMMON_KEY = 1 << TWL_CALLBACK_BITS,
  TWL_COMMON_COUNT = TWL_FIRST_COMMON_KEY + (1 << TWL_KEY_BITS),
  TWL_NOT_COMMON = TWL_COMMON_COUNT
};

/* Tells values apart with no call of Lua's. The address is compared and never read, since a hot
 * reloader may replace the value and so free it. */
typedef struct twl_fingerprint {
  const void *address; /* of a function or a string, or NULL */
  uint32_t hash;
} twl_fingerprint;

/* A string's hash is of its text. It is even. */
TWL_INTERNAL twl_fingerprint twl_fingerprint_text(const char *text, size_t length);
TWL_INTERNAL twl_fingerprint twl_fingerprint_function(const void *address);

typedef struct twl_common {
  const void *address; /* of the value that it holds; or, with no users, of the last that asked */
  uint32_t hash;
  uint32_t users;
} twl_common;

/* Gives a scheduler its common values. Leaves values on the stack. */
TWL_INTERNAL void twl_start_sharing(lua_State *L, twl_self self);

/* False if a hot reloader has replaced the function in that cell, whose address may since have gone
 * to another. Leaves values on the stack. */
TWL_INTERNAL bool twl_common_is(lua_State *L, twl_self self, unsigned cell, const void *address);

/* The value's cell among the 2^bits from `first` on, or TWL_NOT_COMMON. It holds until Lua code
 * runs. A string may try more cells than a function, since most new closures find none. */
enum { TWL_FUNCTION_CHOICES = 2, TWL_STRING_CHOICES = 8 };
TWL_INTERNAL unsigned twl_find_common(twl_scheduler *scheduler, twl_fingerprint value,
                                      unsigned first, unsigned bits, unsigned choices);

/* Counts one more user, whose value is at `index`; or one fewer. Neither allocates. */
TWL_INTERNAL void twl_use_common(lua_State *L, twl_self self, unsigned cell, int index);
TWL_INTERNAL void twl_leave_common(lua_State *L, twl_self self, unsigned cell);

/* ---- quick_keys.c: the first keys of a group with an owner, which the group itself holds ---- */

enum { TWL_QUICK_KEYS = 6, TWL_NO_QUICK_KEY = -1 };

/* What follows the core's group, if that was made with methods. */
typedef struct twl_quick_part {
  uint32_t hashes[TWL_QUICK_KEYS]; /* of its keys */
  uint32_t places[TWL_QUICK_KEYS]; /* each one's slot, with its common cell in the low bits */
  uintptr_t hints[3 + TWL_HAS_FIELD_TABLES]; /* see hints.c */
} twl_quick_part;

static inline twl_quick_part *twl_quick_part_of(tw_group *group) {
  return (twl_quick_part *)((char *)group + tw_group_size());
}

static inline int twl_quick_key_count(tw_group *group) {
  return *tw_group_byte(group) & TWL_QUICK_KEY_COUNT;
}

TWL_INTERNAL bool twl_has_quick_room(tw_group *group);

/* `cell` is TWL_NOT_COMMON unless the key is a common one. */
TWL_INTERNAL void twl_add_quick_key(tw_group *group, uint32_t hash, uint32_t slot, unsigned cell);
TWL_INTERNAL void twl_remove_quick_key(tw_group *group, int position);

/* Each returns a key's position, or TWL_NO_QUICK_KEY. Several keys may have one hash. */
TWL_INTERNAL int twl_quick_key_by_hash(tw_group *group, uint32_t hash);
TWL_INTERNAL int twl_quick_key_by_slot(tw_group *group, uint32_t slot);

TWL_INTERNAL uint32_t twl_quick_slot(tw_group *group, int position);
TWL_INTERNAL unsigned twl_quick_cell(tw_group *group, int position);

/* An integer from 0 to 2^31 - 1 is small. Its hash is twice itself plus 1, and so says all. */
static inline bool twl_is_small_integer(uint32_t hash) { return hash % 2 == 1; }

/* ---- hints.c: where the Lua objects of a group with an owner probably are ---- */

/* For a method that is about to be called: notes where the group at `object` has its owner, which
 * is on top of the stack. */
TWL_INTERNAL void twl_hint_owner(lua_State *L, int object, tw_group *group);

/* Notes that the page at that stack index keeps the group alive, at `position`. */
TWL_INTERNAL void twl_hint_place(lua_State *L, tw_group *group, int page, int position);
TWL_INTERNAL tw_group_hint twl_prefetch_owner;

/* Starts loading the timer that a key with this hash probably names. */
TWL_INTERNAL void twl_prefetch_keyed(twl_self self, uint32_t hash);

/* ---- values.c ---- */

/* The stack indexes of what a new timer is to keep. Its tag says which are used. */
typedef struct twl_values {
  int callback, arguments, key, entry, options;
} twl_values;

/* A pack is a table of values, as { count, ... }. These put the `count` values from `first` on into
 * an empty one; push them as a new one; and replace one by its values. */
TWL_INTERNAL void twl_fill_pack(lua_State *L, int pack, int first, int count);
TWL_INTERNAL void twl_pack(lua_State *L, int first, int count);
TWL_INTERNAL int twl_unpack(lua_State *L);

/* Pushes the page that has room for the group, if this is its first timer; and then that for the
 * timer's values, if it has any. False if the store lacks either; then twl_make_room makes room,
 * which may run finalizers. */
TWL_INTERNAL bool twl_push_room(lua_State *L, twl_self self, uint32_t slot, unsigned tag);
TWL_INTERNAL void twl_make_room(lua_State *L, twl_self self, uint32_t slot, unsigned tag);

/* Stores the values once the core has the timer, right after twl_push_room. Never allocates. */
TWL_INTERNAL void twl_store(lua_State *L, twl_self self, uint32_t slot, unsigned tag,
                            const twl_values *values);

/* The same for a timer that is renewed. It also lets go of the old values. */
TWL_INTERNAL void twl_store_renewed(lua_State *L, twl_self self, uint32_t slot, unsigned old_tag,
                                    unsigned tag, const twl_values *values);

/* Pops a value into the place that follows those of the tag `before`. Never allocates. */
TWL_INTERNAL void twl_store_later(lua_State *L, twl_self self, const tw_timer *timer,
                                  unsigned before);

/* Each pushes one of a timer's values, and never allocates. `which` is TWL_KEYED, TWL_CRON or
 * TWL_OPTIONS; nil stands for one that the timer lacks. */
TWL_INTERNAL void twl_push_callback(lua_State *L, int roots, const tw_timer *timer);
TWL_INTERNAL void twl_push_argument(lua_State *L, int roots, const tw_timer *timer, int position);
TWL_INTERNAL void twl_push_extra(lua_State *L, int roots, const tw_timer *timer, unsigned which);

/* Pushes the stored arguments, and returns how many. */
TWL_INTERNAL int twl_push_arguments(lua_State *L, int roots, const tw_timer *timer);

/* Pushes a page, and then the userdata of a group that has timers. */
TWL_INTERNAL void twl_push_group(lua_State *L, int roots, tw_group *group);

/* Pushes a timer's name, or else its callback. */
TWL_INTERNAL void twl_push_name(lua_State *L, int roots, const tw_timer *timer);

/* Pushes three values that tell people which timer this is: that, its key, and its group's
 * userdata. */
enum { TWL_IDENTITY = 3 };
TWL_INTERNAL void twl_push_identity(lua_State *L, int roots, const tw_timer *timer);

/* The stack on which calls are put together: the caller's own value, the roots, the page of common
 * callbacks, and after twl_open_frame the page of the due timer if it has values. */
enum { TWL_FRAME_ROOTS = 2, TWL_FRAME_COMMON, TWL_FRAME_PAGE };

TWL_INTERNAL void twl_open_frame(lua_State *L, const tw_timer *timer);
TWL_INTERNAL void twl_frame_callback(lua_State *L, const tw_timer *timer);

/* Pushes the arguments, unpacked, and returns how many. */
TWL_INTERNAL int twl_frame_arguments(lua_State *L, const tw_timer *timer);

/* Lets go of an ended timer's values. Never allocates. */
TWL_INTERNAL void twl_release(lua_State *L, twl_self self, const tw_timer *ended);

/* For a closed scheduler: lets go of every page. */
TWL_INTERNAL void twl_drop_store(lua_State *L, int roots);

/* ---- keys.c ---- */

typedef struct twl_key {
  int index;                   /* on the stack */
  twl_fingerprint fingerprint; /* with no address for an integer */
} twl_key;

/* Checks a key, which is the first argument of a method. */
TWL_INTERNAL twl_key twl_check_key(lua_State *L, int index);

/* Raises if a key that was not found is a timer's id. */
TWL_INTERNAL void twl_refuse_id_as_key(lua_State *L, twl_self self, twl_key key);

/* Decides where a new timer's key will be: sets its `cell` among the common values, or
 * TWL_NOT_COMMON; and adds TWL_KEYED to `tag` if the timer must store it. False with no memory. */
TWL_INTERNAL bool twl_reserve_key(twl_self self, twl_key key, uint32_t slot, uint16_t *tag,
                                  unsigned *cell);

/* After that, lets twl_find_key find the timer. Never allocates. */
TWL_INTERNAL void twl_add_key(lua_State *L, twl_self self, twl_key key, uint32_t slot,
                              unsigned cell);

/* Finds the slot of the timer that has the key, even during its last callback. */
TWL_INTERNAL bool twl_find_key(lua_State *L, twl_self self, twl_key key, uint32_t *slot);

#endif
