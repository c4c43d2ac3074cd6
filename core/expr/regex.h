/* PCRE2, with a bound on the work of one search. */
#pragma once

#include "core/base/error.h"

typedef struct fm_regex fm_regex;
typedef enum { FM_REGEX_NONE, FM_REGEX_WHOLE, FM_REGEX_ANYWHERE } fm_regex_mode;

/* NULL, with invalid_value, if the pattern is wrong. Any thread may use the result. */
fm_regex *fm_regex_new(fm_str pattern, fm_regex_mode mode, fm_error *error);
void fm_regex_free(fm_regex *regex);
/* `text` is valid UTF-8. Fails with limit_exceeded. `backtracked` is the scope's. */
bool fm_regex_match(const fm_regex *regex, fm_str text, int64_t *backtracked, bool *matches, fm_error *error);

/* Groups count from 1; 0 is the whole match. */
size_t fm_regex_group_count(const fm_regex *regex);
/* Absent if it has none. Lives as long as the regex. */
fm_str fm_regex_group_name(const fm_regex *regex, size_t group);
/* 0 if there is none, or more than one. */
size_t fm_regex_group_named(const fm_regex *regex, fm_str name);

/* Goes through the matches in a text. Together they may do the work of one fm_regex_match. */
typedef struct fm_regex_search fm_regex_search;

fm_regex_search *fm_regex_search_new(const fm_regex *regex, fm_str text, int64_t *backtracked);
void fm_regex_search_free(fm_regex_search *search);
/* Fails with limit_exceeded. */
bool fm_regex_next(fm_regex_search *search, bool *found, fm_error *error);
/* Of the match just found. Absent if the group took no part in it. */
fm_str fm_regex_group(const fm_regex_search *search, size_t group);
/* Counts the caller's own work on a match against the same bound. */
void fm_regex_spend_step(fm_regex_search *search);
