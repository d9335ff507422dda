#include <stdio.h>

typedef struct {
  /* Places lie near the points of a grid, in a square of this side. */
  int columns, rows, extent;
  /* Above 1, they crowd towards one corner. */
  double crowding;
  /* The share of neighbours that a road joins. */
  double kept;
  /* Straight roads between any two places. */
  int highways;
  /* Other roads are up to this share longer than the straight line. */
  double detour;
  int nears, routes;
} Shape;

/* Draws a map with questions. The caller seeds drand48. */
void draw(const Shape *shape, FILE *input, FILE *answers);
