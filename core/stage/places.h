/* What several stages do with the paths in their options. */
#pragma once

#include "core/stage/stage.h"

bool fm_places_equal(const fm_path *a, const fm_path *b);
/* Whether both name a child of one parent, going by the steps alone. */
bool fm_places_are_siblings(const fm_path *a, const fm_path *b);
/* The name in the last step; absent for the record itself and for `[0]`. */
fm_str fm_place_name(const fm_path *place);
/* Whether the path selects `place` or a parent of it. One that depends on the record may, so it counts. */
bool fm_paths_may_contain(fm_paths paths, const fm_path *place);

/* For a path that may be missing without a failure, where a slip would otherwise go unseen. Fails with
 * missing_field if the value is under `root` in another spelling, as /a.b is for /a/b. */
bool fm_check_spelling(const fm_scope *scope, const fm_path *path, const fm_value *root);
/* The same for each path that the expression would miss in the scope's record. Accepts NULL. */
bool fm_check_spellings(const fm_scope *scope, const fm_expression *expression);
/* What the path selects in the scope's record, with that check. */
bool fm_select_checked(const fm_scope *scope, const fm_path *path, fm_matches *matches);

typedef FM_VECTOR(fm_edit) fm_edits;

/* Changes `*value`, which starts as the selected one, or fails with the scope's error. */
typedef bool fm_replacer(const void *context, fm_step *step, const fm_match *at, fm_value *value);

/* These add an edit for each value that they select in the step's record. */
bool fm_plan_removals(fm_step *step, fm_paths paths, fm_edits *edits);
bool fm_plan_replacements(fm_step *step, const fm_path *path, fm_replacer *replace, const void *context,
                          fm_edits *edits);
/* The step's record after the edits. */
const fm_value *fm_edited_record(const fm_step *step, const fm_edits *edits);
