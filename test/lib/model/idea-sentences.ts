/** Model-labelled: eight themes, each with two ideas, each in two wordings. */
export const THEMES = [
  [
    [
      'Cubic restoring force: Add a term in the cube of displacement to the linear spring force.',
      'Cubic stiffness term: Extend the linear restoring force with a term proportional to displacement cubed.',
    ],
    [
      'Sinusoidal restoring force: Replace the linear spring force by the sine of displacement, as in a pendulum.',
      'Pendulum-like restoring term: Use the sine of the displacement instead of a linear restoring force.',
    ],
  ],
  [
    [
      'Quadratic drag: Let damping grow with velocity times its absolute value.',
      'Quadratic damping: Model drag as proportional to the velocity multiplied by its magnitude.',
    ],
    [
      'Position-dependent damping: Multiply the velocity by a function of position so that friction varies with amplitude.',
      'Amplitude-dependent damping: Make the friction coefficient on velocity a function of the position.',
    ],
  ],
  [
    [
      'Monod saturation: Let growth rate saturate with substrate as S / (K + S).',
      'Saturating substrate uptake: Model the growth rate with a Monod term S / (K + S) that levels off.',
    ],
    [
      'Substrate inhibition: Add a squared substrate term to the denominator so that growth falls at high concentration.',
      'Haldane inhibition: Make growth decline at high substrate concentration through a quadratic term in the denominator.',
    ],
  ],
  [
    [
      'Arrhenius factor: Scale the rate by an exponential in the inverse of temperature.',
      'Arrhenius temperature dependence: Multiply the rate by exp(-E / T).',
    ],
    [
      'Temperature optimum: Multiply the rate by a Gaussian centred on an optimal temperature.',
      'Bell-shaped temperature response: Use a Gaussian factor that peaks at the best temperature.',
    ],
  ],
  [
    [
      'Power-law hardening: Let stress rise with plastic strain raised to a fitted exponent.',
      'Strain hardening exponent: Model stress as a power law of the plastic strain.',
    ],
    [
      'Elastic-plastic switch: Use a linear stress-strain law below the yield strain and another above it.',
      'Piecewise yield: Split the stress-strain curve at the yield point into an elastic and a plastic branch.',
    ],
  ],
  [
    [
      'Tight fit first: Put each item in the bin that it leaves with the least free space.',
      'Best fit: Choose the bin whose remaining capacity is smallest after the item is placed.',
    ],
    [
      'Avoid slivers: Penalise bins that would be left with a gap too small for any item.',
      'Small-gap penalty: Discourage placements that leave a bin with unusably little remaining space.',
    ],
  ],
  [
    [
      'Hexagonal start: Begin with the circles on a hexagonal lattice.',
      'Hexagonal lattice initialisation: Place the initial circle centres on a hexagonal grid.',
    ],
    [
      'Large corner circles: Put the biggest circles in the corners of the square.',
      'Corner anchoring: Fill the four corners of the square with large circles first.',
    ],
  ],
  [
    [
      'Random restarts: Run the local search from several random starting points and keep the best.',
      'Multi-start search: Repeat the optimisation from many random initial points and return the best result.',
    ],
    [
      'Simulated annealing: Accept worse moves with a probability that falls over time to escape local optima.',
      'Annealed acceptance: Sometimes take a worse move, less often as the search cools, to get out of local optima.',
    ],
  ],
];
