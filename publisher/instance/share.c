#include "instance/share.h"

int share_of(int partitions, const bool *distributed, int instances, int self, unsigned turn)
{
    int sharers = 1;
    int rank = 0;

    if (!distributed[0])
        return self == 0 ? partitions : 0;
    if (!distributed[self])
        return 0;
    for (int i = 0; i < instances; i++) {
        sharers += i != self && distributed[i];
        rank += i < self && distributed[i];
    }
    return partitions / sharers + ((rank + (int)(turn % (unsigned)sharers)) % sharers < partitions % sharers);
}
