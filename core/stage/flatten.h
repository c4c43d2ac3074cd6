#pragma once

#include "core/stage/list_style.h"
