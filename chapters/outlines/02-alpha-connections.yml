- title: What lies between two distributions?
  show:
    - If a coin toss decides whether $p$ or $q$ produces the data, we get their **mixture**. If we pool their log-odds, we get their **geometric mean**.
    - eq-two-paths
    - The Fisher metric adds a third candidate, the **shortest path**.
- title: Each has a claim to be called straight
  show: [fig-02-paths]
- question: In polar coordinates, a path's velocity has constant components. Is the path straight?
  answer: Usually it is a spiral, because the basis vectors themselves change from place to place.
- title: A connection says how the basis changes
  show:
    - The rate of change of the basis vector $\partial_j$, as $u^i$ rises, is
    - eq-02-connection
    - The $\Gamma$'s are **Christoffel symbols**. In Cartesian coordinates they all vanish, and such a chart is called **affine**. In polar ones,
    - eq-02-polar-symbols
- title: A straight path keeps its velocity
  show:
    - A vector $v$ is **parallel** along a path $u(t)$ if
    - eq-transport
    - A path is a **geodesic** if its own velocity is parallel.
    - eq-geodesic
- title: The metric has a connection of its own
  show:
    - Lower the upper index, $\Gamma_{ij,k} = \Gamma_{ij}^{\ m}\,g_{mk}$, and ask that transport preserve lengths and angles.
    - Just one connection that is symmetric in $i$ and $j$, or **torsion-free**, does so. It is **Levi-Civita's**.
    - eq-levi-civita
    - Shortest paths are its geodesics, a fact that we only cite.
- title: Keep the part that lies along the model
  show:
    - In a model, the basis vectors are the scores $l_j$ of $l = \log p$. Their rates of change $l_{ij} = \partial_i l_j$ need not be combinations of scores.
    - eq-02-projection
    - As in least squares, we make the remainder perpendicular to every score. Then $\Gamma_{ij,k} = \mathrm E[l_{ij}\,l_k]$.
- title: The projection, for a coin
  show:
    - fig-02-projection
    - Here $u$ is the chance of heads. We keep $\Gamma\,l_u$, and drop the remainder.
- question: We pictured the coin by $l = \log p$. What if we had used $p = (1-u,\ u)$ itself?
  answer: The basis vector $(-1, 1)$ would never change, and we should find $\Gamma = 0$. Different pictures of a distribution give different connections.
- title: Each power of $p$ gives a connection
  show:
    - Picture the distribution by $p^\kappa/\kappa$, with $\kappa = (1-\alpha)/2$. Project the basis vector's rate of change on the scores.
    - eq-alpha-expectation
    - For $\alpha = -1$, $0$ and $1$, the pictures are $p$, $2\sqrt p$ and $\log p$.
- title: They differ by a multiple of the skewness
  show: [def-alpha]
- title: The three paths explained
  show:
    - eq-02-acceleration
    - The right side vanishes just on an α-geodesic.
    - For $\kappa = 1$ the round bracket is $\ddot p/p$, which is zero along a mixture. For $\kappa = 0$ it is $\ddot l$, which along a geometric mean is the same for every $x$, and so perpendicular to the scores.
- title: The straight lines bend with α
  show: [{fig-02-geodesics: [1, 3, 5, 7, 9]}]
- title: A place to stop
  show:
    - A connection is a table of the rates at which basis vectors change.
    - In a model we get one by differentiating the basis vectors, and projecting on the scores.
    - Each power of $p$ gives its own table, and its own straight lines.
    - Next we carry a vector. Is its length preserved, and does it come home unchanged?
- title: Vectors carried by α and −α stay perpendicular
  show:
    - {fig-02-dual: [1, 3, 5, 7, 9]}
- title: Together they preserve inner products
  show: [prop-dual]
- question: Carry an arrow from the pole to the equator, a quarter of the way round, and home, never turning it. Does it come back as it left?
  answer: No. It has turned through a right angle, which is the excess of the triangle's angles over two right angles.
- title: That turn is curvature
  show: [fig-02-globe]
- title: Curvature belongs to the connection
  show: [fig-02-loop]
- title: Shrink the loop to a small square
  show:
    - Round a square of side $\varepsilon$ along $u^i$ and $u^j$, a vector changes by $-\varepsilon^2R_{ijk}^{\ \ \ l}v^k$, where the **curvature tensor** is
    - eq-curvature
    - Symbols that are not zero may mean only that the chart is bent. For the plane in polar coordinates, these terms cancel.
- title: An affine chart leaves nothing to curve
  show:
    - prop-flat
    - We only cite the converse, which holds near each point.
    - The simplex has two such charts, the probabilities for $\alpha = -1$ and the log-odds for $\alpha = 1$.
- title: Summary
  show: [summary-1, summary-2]
- title: Summary, continued
  show: [summary-3, summary-4]
