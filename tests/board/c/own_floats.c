/* A program with two exports and an addition of its own, which counts its calls. */
#include <stdio.h>

#include "fan_node.h"
#include "slayer_node.h"

#include "cortex_m.h"

static volatile int additions;
static slayer_node_t pump;
static fan_node_t fan;

__attribute__((used)) float __aeabi_fadd(float a, float b)
{
    volatile float opposite = -b;
    additions++;
    return a - opposite;
}

int main(void)
{
    static const float sample[] = {SAMPLE}, watts[] = {2000};
    volatile float x = 1.5f;
    slayer_init(&pump);
    fan_init(&fan);
    const char *first = slayer_step(&pump, sample), *second = fan_step(&fan, watts);
    int by_nodes = additions;
    x = x + 2.5f;
    printf("%s %s %d %d %d\n", first, second, by_nodes, additions - by_nodes, (int)x);
    return fflush(stdout);
}
