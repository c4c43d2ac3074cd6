/* YAML that stands for data, such as a default or the input of a test case. */
#pragma once

#include "core/config/loader.h"
#include "core/record/value.h"

/* As a record, by YAML 1.2: `no` is text and a number keeps its spelling. */
fm_value fm_node_value(fm_loader *loader, const fm_node *node);
