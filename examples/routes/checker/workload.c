/* Random maps and questions, with their true answers. */
#include "workload.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>

typedef struct {
  char name[16];
  int x, y;
  /* The first of its lanes, or -1. */
  int lane;
} Place;

typedef struct {
  int to, length, next;
} Lane;

static Place *places;
static Lane *lanes;
static int place_count, lane_count;

static int below(int limit) { return (int)(drand48() * limit); }

/* The last four letters spell the number, so that names differ. */
static void make_name(char *name, int number) {
  for (int letters = below(12); letters > 0; letters--) *name++ = 'a' + below(26);
  for (int i = 0; i < 4; i++, number /= 26) *name++ = 'a' + number % 26;
  *name = 0;
}

static int *shuffled(int count) {
  int *order = calloc(count, sizeof(int));
  for (int i = 0; i < count; i++) {
    int other = below(i + 1);
    order[i] = order[other];
    order[other] = i;
  }
  return order;
}

static void join(int a, int b, double detour) {
  double straight = hypot(places[a].x - places[b].x, places[a].y - places[b].y);
  int length = 1 + (int)(straight * (1 + detour * drand48()));
  lanes[lane_count] = (Lane){b, length, places[a].lane};
  places[a].lane = lane_count++;
  lanes[lane_count] = (Lane){a, length, places[b].lane};
  places[b].lane = lane_count++;
}

static int nearest(int x, int y) {
  int best = 0;
  long long least = LLONG_MAX;
  for (int i = 0; i < place_count; i++) {
    long long dx = places[i].x - x, dy = places[i].y - y;
    if (dx * dx + dy * dy < least) least = dx * dx + dy * dy, best = i;
  }
  return best;
}

/* Dijkstra's method. A heap's entry is a distance times the number of places, plus a place. */
static long long shortest(int from, int to) {
  long long distance[place_count], heap[lane_count + 2];
  for (int i = 0; i < place_count; i++) distance[i] = LLONG_MAX;
  int size = 1;
  distance[from] = 0;
  heap[1] = from;
  while (size > 0) {
    long long top = heap[1], last = heap[size--];
    int at = 1, here = top % place_count;
    for (int child; (child = 2 * at) <= size; at = child) {
      child += child < size && heap[child + 1] < heap[child];
      if (heap[child] >= last) break;
      heap[at] = heap[child];
    }
    heap[at] = last;
    if (here == to) return distance[to];
    if (top / place_count > distance[here]) continue;
    for (int lane = places[here].lane; lane >= 0; lane = lanes[lane].next) {
      long long through = distance[here] + lanes[lane].length;
      if (through >= distance[lanes[lane].to]) continue;
      distance[lanes[lane].to] = through;
      long long entry = through * place_count + lanes[lane].to;
      for (at = ++size; at > 1 && heap[at / 2] > entry; at /= 2) heap[at] = heap[at / 2];
      heap[at] = entry;
    }
  }
  return -1;
}

static void draw_map(const Shape *shape) {
  int *on_grid = shuffled(place_count);
  for (int i = 0; i < place_count; i++) {
    Place *place = &places[on_grid[i]];
    make_name(place->name, i * 7919 % (26 * 26 * 26 * 26));
    place->x = shape->extent * pow((i % shape->columns + drand48()) / shape->columns, shape->crowding);
    place->y = shape->extent * pow((i / shape->columns + drand48()) / shape->rows, shape->crowding);
    place->lane = -1;
    if (i % shape->columns > 0 && drand48() < shape->kept) join(on_grid[i], on_grid[i - 1], shape->detour);
    if (i >= shape->columns && drand48() < shape->kept) join(on_grid[i], on_grid[i - shape->columns], shape->detour);
  }
  for (int i = 0; i < shape->highways; i++) join(below(place_count), below(place_count), 0);
  free(on_grid);
}

void draw(const Shape *shape, FILE *input, FILE *answers) {
  place_count = shape->columns * shape->rows;
  lane_count = 0;
  places = malloc(place_count * sizeof(Place));
  lanes = malloc((4 * place_count + 2 * shape->highways) * sizeof(Lane));
  draw_map(shape);

  fprintf(input, "%d\n", place_count);
  for (int i = 0; i < place_count; i++) fprintf(input, "%s %d %d\n", places[i].name, places[i].x, places[i].y);
  fprintf(input, "%d\n", lane_count / 2);
  for (int i = 0; i < lane_count; i += 2) {
    fprintf(input, "%s %s %d\n", places[lanes[i].to].name, places[lanes[i + 1].to].name, lanes[i].length);
  }
  fprintf(input, "%d\n", shape->nears + shape->routes);
  for (int nears = shape->nears, left = nears + shape->routes; left > 0; left--) {
    if (below(left) < nears) {
      int x = below(shape->extent + 1), y = below(shape->extent + 1);
      fprintf(input, "near %d %d\n", x, y);
      fprintf(answers, "%s\n", places[nearest(x, y)].name);
      nears--;
    } else {
      int from = below(place_count), to = below(place_count);
      fprintf(input, "route %s %s\n", places[from].name, places[to].name);
      fprintf(answers, "%lld\n", shortest(from, to));
    }
  }
  free(places);
  free(lanes);
}
