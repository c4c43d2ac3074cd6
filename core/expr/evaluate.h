/* Runs compiled paths and expressions. What fails has set the scope's error. */
#pragma once

#include "core/expr/compare.h"
#include "core/expr/match.h"
#include "core/expr/run.h"
#include "core/expr/syntax.h"

/* These two start a run. `current` is what `.` stands for, or NULL for the record. */
bool fm_run_term(const fm_term *term, const fm_scope *scope, const fm_match *current, fm_values *values);
/* Appends what the path selects under `root`. */
bool fm_run_path(const fm_path *path, const fm_scope *scope, const fm_value *root, fm_matches *matches);

/* None is null, and several are invalid_value. */
bool fm_values_single(const fm_scope *scope, const fm_term *term, const fm_values *values, fm_value *value);

/* These join a run, as a function does to read its arguments. */
bool fm_evaluate(fm_run *run, const fm_term *term, const fm_match *current, fm_values *values);
bool fm_evaluate_single(fm_run *run, const fm_term *term, const fm_match *current, fm_value *value);
/* Appends what the path selects, with the way to each. */
bool fm_evaluate_matches(fm_run *run, const fm_path *path, const fm_match *current, fm_matches *matches);
/* Whether any left value has one of the relations to any right value. */
bool fm_evaluate_related(fm_run *run, const fm_values *left, unsigned relations, const fm_values *right);
/* Whether the text of any subject matches the term's second operand. */
bool fm_evaluate_match(fm_run *run, const fm_term *term, const fm_match *current, const fm_values *subjects,
                       fm_regex_mode mode, bool *matches);
