#include "worker/cli/command.h"

int main(void) {
    return FM_EXIT_USAGE;
}
