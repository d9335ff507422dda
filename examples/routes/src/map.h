#ifndef MAP_H
#define MAP_H

typedef struct Road {
  int to;
  int length;
  struct Road *next;
} Road;

typedef struct {
  char name[16];
  int x, y;
  Road *roads;
} Place;

typedef struct {
  Place *places;
  int count;
} Map;

/* places.c */
int place_named(const Map *map, const char *name);
int place_nearest(const Map *map, int x, int y);

/* roads.c */
void add_road(Map *map, int from, int to, int length);
long long shortest_way(const Map *map, int from, int to);

#endif
