#include "onnxtop/base.h"
#include <pthread.h>
#include <sched.h>

enum { MOST_THREADS = 16 };

void run_on_threads(void *(*work)(void *context), void *context, uint32_t wanted)
{
    cpu_set_t processors;
    uint32_t usable = sched_getaffinity(0, sizeof processors, &processors)
                          ? 1
                          : (uint32_t)CPU_COUNT(&processors),
             started = 0;
    pthread_t helpers[MOST_THREADS];
    while (started + 1 < LESSER(wanted, LESSER(usable, MOST_THREADS)) &&
           !pthread_create(&helpers[started], NULL, work, context))
        started++;
    work(context);
    while (started)
        pthread_join(helpers[--started], NULL);
}
