#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "map.h"

int main(void) {
  Map map;
  char from[16], to[16], question[16];
  int count, length, x, y;

  if (scanf("%d", &map.count) != 1) return 1;
  map.places = calloc(map.count, sizeof(Place));
  for (Place *place = map.places; place < map.places + map.count; place++) {
    if (scanf("%15s %d %d", place->name, &place->x, &place->y) != 3) return 1;
  }

  if (scanf("%d", &count) != 1) return 1;
  while (count--) {
    if (scanf("%15s %15s %d", from, to, &length) != 3) return 1;
    add_road(&map, place_named(&map, from), place_named(&map, to), length);
  }

  if (scanf("%d", &count) != 1) return 1;
  while (count--) {
    if (scanf("%15s", question) != 1) return 1;
    if (strcmp(question, "near") == 0) {
      if (scanf("%d %d", &x, &y) != 2) return 1;
      puts(map.places[place_nearest(&map, x, y)].name);
    } else {
      if (scanf("%15s %15s", from, to) != 2) return 1;
      printf("%lld\n", shortest_way(&map, place_named(&map, from), place_named(&map, to)));
    }
  }
  return 0;
}
