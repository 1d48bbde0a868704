- title: The coin does not care how we describe it
  show:
    - opening-1
    - Geometry separates what belongs to an object from what belongs to our description of it.
- title: A chart labels points by numbers
  show:
    - fig-primer-charts
    - Each path is straight in one chart, and bent in the other.
- title: A vector is the velocity of a path
  show:
    - Two charts $u^i$ and $w^a$ have the **Jacobian** $B^i_a = \partial u^i/\partial w^a$. By the chain rule, a velocity's components obey
    - primer-vector
    - An index that occurs twice, once up and once down, is **summed over**. Its letter tells you the chart.
- question: The partial derivatives $\partial_i f$ of a function are also a list of numbers. Are they a vector?
  answer: No. The chain rule gives $\partial_a f = B^i_a\,\partial_i f$, with $B$ on the other side.
- title: A covector takes a vector to a number
  show:
    - A **covector** has a lower index, and changes as the differential $df$ does.
    - primer-covector
    - Its value on $v$ is the rate $df(v) = v^i\,\partial_i f$. A sum over one upper and one lower index means the same in every chart.
- title: Arrows, and stacks of level lines
  show:
    - fig-primer-vectors
    - The basis vector $\partial_r$ moves $r$ alone, at unit rate.
- title: A tensor has one Jacobian for each index
  show:
    - primer-tensor
    - Because the law is linear, **a tensor that is zero in one chart is zero in all**.
    - A **metric** is a symmetric, positive definite tensor. It gives a small step the squared length $ds^2 = g_{ij}\,du^i du^j$.
- title: A large ellipse means a small metric
  show:
    - fig-primer-ellipses
    - Each curve is made of steps of one length. In the polar chart, $ds^2 = dr^2 + r^2\,d\varphi^2$.
- title: A metric raises and lowers indices
  show:
    - Write $g^{ij}$ for the inverse of the matrix $g_{ij}$.
    - Then $v_i = g_{ij}\,v^j$ turns a vector into a covector, and $\beta^i = g^{ij}\beta_j$ turns a covector into a vector.
    - Without a metric there is no steepest direction, since we cannot say which steps are equally long.
- question: Draw $r$ and $\varphi$ uniformly. Do the points cover the half-disc evenly?
  answer: No. They crowd round the origin, where a cell of the polar grid is small.
- title: A constant density belongs to a chart
  show:
    - fig-primer-density
    - To cover the half-disc evenly, the density $\rho$ needs the factor $r$.
- title: A volume form has a determinant
  show:
    - A **volume form**, such as a prior, gives each region the size $\int \rho(u)\,du$. If that is not to depend on the chart, then
    - primer-density
    - A metric supplies one for free, since $\sqrt{\det g}$ obeys this law.
- title: When is a covector field a differential?
  show:
    - A covector at every point, $\beta = \beta_i\,du^i$, is a **1-form**. It is **exact** if $\beta = df$, and then $f$ is its **potential**.
    - Since mixed derivatives commute, an exact form is **closed**, which means that it has no curl.
    - primer-closed
- title: The converse holds if loops can shrink
  show:
    - lem-primer-poincare
    - We prove it for a convex domain, and only cite the general case.
- title: The proof is a recipe
  show:
    - Integrate the form along the straight path from the origin.
    - primer-potential
    - Differentiate under the integral, and swap two indices by {eq}`primer-closed`. The integrand of $\partial_j f$ becomes the derivative in $t$ of $t\,\beta_j(tu)$, which leaves $\beta_j(u)$.
- title: The wedge gives an area a sign
  show:
    - The **wedge** changes sign when two differentials are swapped, so that $dx\wedge dx = 0$.
    - 'That one rule produces the Jacobian determinant: $dx\wedge dy = r\,dr\wedge d\varphi$.'
    - The sign records **orientation**, which mechanics will need.
- title: Where we shall meet them
  show:
    - The likelihood is a **function**, the same in every chart.
    - A small change of parameters is a **vector**.
    - The score is a **covector**.
    - Fisher information is a **metric**.
    - A prior is a **volume form**.
