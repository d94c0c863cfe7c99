#include "cli/frame.h"

int main(int argc, char **argv)
{
    return frame_run(argc > 0 ? argv + 1 : argv);
}
