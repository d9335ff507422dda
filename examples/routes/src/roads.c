#include <stdlib.h>

#include "map.h"

static void add_lane(Map *map, int from, int to, int length) {
  Road *road = malloc(sizeof(Road));
  *road = (Road){to, length, map->places[from].roads};
  map->places[from].roads = road;
}

void add_road(Map *map, int from, int to, int length) {
  add_lane(map, from, to, length);
  add_lane(map, to, from, length);
}

long long shortest_way(const Map *map, int from, int to) {
  long long *distance = malloc(map->count * sizeof(long long));
  int *frontier = malloc(map->count * sizeof(int));
  int size = 0;
  for (int i = 0; i < map->count; i++) distance[i] = -1;
  distance[from] = 0;
  frontier[size++] = from;

  while (size > 0) {
    int closest = 0;
    for (int i = 1; i < size; i++) {
      if (distance[frontier[i]] < distance[frontier[closest]]) closest = i;
    }
    int here = frontier[closest];
    frontier[closest] = frontier[--size];
    for (const Road *road = map->places[here].roads; road; road = road->next) {
      long long through = distance[here] + road->length;
      if (distance[road->to] < 0) frontier[size++] = road->to;
      if (distance[road->to] < 0 || through < distance[road->to]) distance[road->to] = through;
    }
  }

  long long length = distance[to];
  free(distance);
  free(frontier);
  return length;
}
