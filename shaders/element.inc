// One number of the dense tensor in `source`, which starts at byte `p.start`.

FUNCTION float element(CONTEXT int index) {
  int at = p.start + index * p.element_bytes;
  uint word = LOAD(source, at / 4);
  // Shifting up drops the elements after this one, and shifting down extends its sign.
  int spare_bits = 32 - 8 * p.element_bytes;
  uint raised = word << to_uint(spare_bits - 8 * (at % 4));
  float whole = p.is_signed != 0 ? to_float(to_int(raised) >> spare_bits) : to_float(raised >> to_uint(spare_bits));
  return p.is_float != 0 ? float_from_bits(word) : whole;
}
