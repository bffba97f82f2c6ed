# Adding workers' changes to one shared row. training/replicas.py explains the rule.

cdef struct Damping:
    const float* axis
    float top
    float rest


cdef struct Copies:
    # One worker's private rows, as the rest of its team sees them.
    const int32_t* slots  # each row's place, or -1
    float* rows
    Py_ssize_t stride
    Damping damping


cdef inline void add_damped(
    float* shared, const float* change, float load, float least, const Damping* damping,
    Py_ssize_t dim,
) noexcept nogil:
    cdef float along = max(1 / max(load * damping.top, <float>1), least)
    cdef float across = max(1 / max(load * damping.rest, <float>1), least)
    add_scaled(shared, across, change, dim)
    if along != across:
        add_scaled(shared, (along - across) * dot(change, damping.axis, dim), damping.axis, dim)


cdef inline float* copy_of(const Copies* copies, Py_ssize_t row) noexcept nogil:
    return copies.rows + copies.slots[row] * copies.stride if copies.slots[row] >= 0 else NULL


cdef inline Py_ssize_t first_holder(
    const Copies** team, Py_ssize_t size, int32_t row
) noexcept nogil:
    """Some member must hold the row. Where the search starts varies, to share the rows evenly."""
    cdef Py_ssize_t i = <unsigned int>row % <unsigned int>size
    while team[i].slots[row] < 0:
        i = i + 1 if i + 1 < size else 0
    return i


cdef inline void prefetch_slots(
    const Copies** team, Py_ssize_t size, Py_ssize_t row
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(size):
        prefetch_to_read(team[i].slots + row)


cdef inline void prefetch_copies(
    const Copies** team, Py_ssize_t size, Py_ssize_t row, Py_ssize_t dim
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(size):
        if team[i].slots[row] >= 0:
            prefetch_row(copy_of(team[i], row), dim)


cdef inline void add_copies(
    float* shared, const Copies** team, Py_ssize_t size, Py_ssize_t row, float load,
    Py_ssize_t dim,
) noexcept nogil:
    """Every copy started as `shared`. Their changes are added in the members' order."""
    cdef Py_ssize_t i, holders = 0, last = 0
    for i in range(size):
        holders += team[i].slots[row] >= 0
        last = i if team[i].slots[row] >= 0 else last
    if holders == 1:
        memcpy(shared, copy_of(team[last], row), dim * sizeof(float))
        return
    for i in range(size):
        if team[i].slots[row] >= 0:
            add_scaled(copy_of(team[i], row), -1, shared, dim)
    cdef float least = <float>1 / holders  # their mean cannot overshoot
    for i in range(size):
        if team[i].slots[row] >= 0:
            add_damped(shared, copy_of(team[i], row), load, least, &team[i].damping, dim)
