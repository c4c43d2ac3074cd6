/* A member's place under order_by. Its "order" is the expression's value, or the list of them if there
 * are several. It is null without order_by, or if it is unknown; null comes first. */
#pragma once

#include "core/stage/merge/options.h"

bool fm_order_of(const fm_merge *merge, const fm_scope *scope, fm_value *order);
/* Whether a stored value can be an order. */
bool fm_order_valid(const fm_value *order);
/* Also compares two numbers or two strings. */
int fm_order_compare(const fm_value *a, const fm_value *b);
/* `list` sorted by the list of its items' orders, keeping ties in place. As it is if `orders` is null. */
fm_value fm_order_sort(fm_arena *arena, const fm_value *list, const fm_value *orders);
