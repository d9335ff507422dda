#include <string.h>

#include "map.h"

int place_named(const Map *map, const char *name) {
  for (int i = 0; i < map->count; i++) {
    if (strcmp(map->places[i].name, name) == 0) return i;
  }
  return -1;
}

int place_nearest(const Map *map, int x, int y) {
  int nearest = 0;
  long long least = -1;
  for (int i = 0; i < map->count; i++) {
    long long dx = map->places[i].x - x, dy = map->places[i].y - y;
    if (least < 0 || dx * dx + dy * dy < least) {
      least = dx * dx + dy * dy;
      nearest = i;
    }
  }
  return nearest;
}
