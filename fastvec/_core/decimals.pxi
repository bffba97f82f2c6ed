# float32 to and from decimal text. A double has 29 more bits than a float32, so one multiplication
# by a power of ten settles all but a few cases in a hundred million, and those can be recognised.

from libc.stdint cimport int64_t, uint32_t, uint64_t
from libc.string cimport memcpy

cdef enum:
    MAX_POWER = 64
    LONGEST_NUMBER = 16  # "-0.000123456789" or "-1.23456789e-38", and a space

cdef double TENS[2 * MAX_POWER + 1]  # TENS[MAX_POWER + n] = 10^n
TENS = [float(f"1e{n}") for n in range(-MAX_POWER, MAX_POWER + 1)]
cdef uint64_t WHOLE_TENS[9]
WHOLE_TENS = [10 ** <object>n for n in range(9)]
cdef uint64_t ONES = 0x0101010101010101ULL  # bytes in a word are in little-endian order


cdef inline bint is_digit(char c) noexcept nogil:
    return <unsigned char>(c - c'0') < 10


cdef inline uint64_t eight_digits(uint64_t digits) noexcept nogil:
    """The number whose digits are the bytes of a word."""
    digits = (digits * 10 + (digits >> 8)) & 0x00FF00FF00FF00FFULL
    digits = (digits * 100 + (digits >> 16)) & 0x0000FFFF0000FFFFULL
    return (digits * 10000 + (digits >> 32)) & 0xFFFFFFFFULL


cdef inline const char* read_float(const char* p, const char* end, float* out) noexcept nogil:
    """Reads what float32(float(text)) gives, and returns where the number ends.

    Returns NULL for what is no plain number or is too hard: Python decides those.
    The last byte before `end` is a newline, which stops every loop.
    """
    cdef uint32_t negative = p[0] == c'-', single
    cdef uint64_t digits = 0, word, others, bits, room = 100000000000000000ULL
    cdef int64_t power = 0, exponent = 0, count
    cdef bint small
    cdef double value
    p += negative
    if not is_digit(p[0]):
        return NULL
    while is_digit(p[0]):
        if digits >= room:
            return NULL
        digits = digits * 10 + (p[0] - c'0')
        p += 1
    if p[0] == c'.':
        p += 1
        if end - p > 8 and digits < 1000000000:
            # Up to eight digits at once, with no branch on how many there are.
            memcpy(&word, p, 8)
            word ^= ONES * c'0'
            others = ((word + ONES * 0x76) | word) & ONES * 0x80
            count = (((others - 1) & ~others) >> 7 & ONES) * ONES >> 56
            digits = digits * WHOLE_TENS[count] + eight_digits(
                word << (32 - 4 * count) << (32 - 4 * count)
            )
            p += count
            power = -count
            # And a ninth: those are the common lengths of a float32 in full.
            count = is_digit(p[0])
            digits += -<uint64_t>count & (digits * 9 + (p[0] - c'0'))
            p += count
            power -= count
        while is_digit(p[0]):
            if digits < room:
                digits = digits * 10 + (p[0] - c'0')
                power -= 1
            p += 1
    if p[0] | 32 == c'e':
        small = p[1] == c'-'
        p += 1 + (small or p[1] == c'+')
        if not is_digit(p[0]):
            return NULL
        while is_digit(p[0]):
            exponent = exponent * 10 + (p[0] - c'0')
            p += 1
            if exponent > 1000:
                return NULL
        power += -exponent if small else exponent
    if not -MAX_POWER <= power <= MAX_POWER:
        return NULL
    value = <double><int64_t>digits * TENS[MAX_POWER + power]
    memcpy(&bits, &value, 8)
    # `value` is within 4 units of the nearest double, which matters only where that is about
    # halfway between two float32 values.
    if (bits - 0x0FFFFFF8) & 0x1FFFFFFF <= 16 or (digits and not 1.2e-38 < value < 3.4e38):
        return NULL
    out[0] = <float>value
    memcpy(&single, out, 4)
    single |= negative << 31
    memcpy(out, &single, 4)
    return p


cdef inline uint64_t digit_bytes(uint64_t number) noexcept nogil:
    """The eight digits of a number under 10^8, one to a byte: the inverse of eight_digits."""
    cdef uint64_t word = number // 10000 | number % 10000 << 32
    cdef uint64_t high = word * 10486 >> 20 & 0x0000007F0000007FULL
    word = high | (word - 100 * high) << 16
    high = word * 103 >> 10 & 0x000F000F000F000FULL
    return high | (word - 10 * high) << 8


cdef inline char* write_float(char* p, float x) noexcept nogil:
    """Writes the fewest digits that read back as x, and returns their end. May touch 32 bytes."""
    cdef uint32_t bits
    memcpy(&bits, &x, 4)
    p[0] = c'-'
    p += bits >> 31
    bits &= 0x7FFFFFFFU
    if bits == 0 or bits >= 0x7F800000:
        memcpy(p, b"0.0" if bits == 0 else b"inf" if bits == 0x7F800000 else b"nan", 3)
        return p + 3
    memcpy(&x, &bits, 4)

    # x's nearer neighbour is 2^gap away. Scaled by 10^power, that is between 1 and 10, so the
    # nearest whole number reads back as x, and at most one multiple of ten does.
    cdef int64_t gap = max(<int64_t>(bits >> 23) - (bits & 0x7FFFFF == 0), 1) - 150
    cdef int64_t power = 100 - ((gap * 78913 + (100 << 18)) >> 18)
    cdef uint64_t half_bits = <uint64_t>(gap - 1 + 1023) << 52
    cdef double half, scaled = x * TENS[MAX_POWER + power]
    memcpy(&half, &half_bits, 8)
    cdef int64_t whole = <int64_t>(scaled + 0.5), tens = <int64_t>(scaled * 0.1 + 0.5) * 10
    cdef int64_t shorter = abs(tens - scaled) < half * TENS[MAX_POWER + power] - 1e-6
    whole += -shorter & (tens - whole)

    # text[8:17] holds nine digits, with zeros on both sides.
    cdef char text[40]
    cdef uint64_t zeros = ONES * c'0', low = digit_bytes(<uint64_t>whole % 100000000U), used
    cdef Py_ssize_t i
    for i in range(5):
        memcpy(text + 8 * i, &zeros, 8)
    text[8] += <char>(whole // 100000000)
    used = low | zeros
    memcpy(text + 9, &used, 8)
    used = (low + ONES * 0x7F) >> 7 & ONES
    used |= used >> 8
    used |= used >> 16
    used |= used >> 32
    cdef Py_ssize_t last = 9 + (used * ONES >> 56), point = 17 - power
    cdef Py_ssize_t first = 10 - (whole >= 10000000) - (whole >= 100000000)
    while text[first] == c'0':  # only a subnormal has under seven digits
        first += 1
    cdef Py_ssize_t exponent = point - first - 1
    if -4 <= exponent < 7 and point <= 17:
        first, last = min(first, point - 1), max(last, point + 1)
        exponent = 0
    else:
        point = first + 1
    memcpy(p, text + first, 8)
    p += point - first
    p[0] = c'.'
    memcpy(p + 1, text + point, 16)
    p += last - point + (last > point)
    if exponent:
        p[0], p[1] = c'e', c'-' if exponent < 0 else c'+'
        exponent = max(exponent, -exponent)
        p[2], p[3] = c'0' + exponent // 10, c'0' + exponent % 10
        p += 4
    return p
