import { Bytes } from '../../shared/tables/parquet/bytes.ts';
import { VariantEncoder } from '../../shared/tables/parquet/variant.ts';

/** `JSON.parse`, but each number becomes `{'#': text}` in one spelling for each value: `1.10` and `11e-1` are equal. */
export function parseByValue(text) {
  return JSON.parse(
    text.replace(
      /"[^"\\]*(?:\\.[^"\\]*)*"|(-?)(\d+)(?:\.(\d+))?(?:e([+-]?\d+))?/gi,
      (token, sign, whole, fraction = '', power = 0) => {
        if (whole === undefined) return token;
        const digits = String(BigInt(whole + fraction));
        const stripped = digits.replace(/0+$/, '');
        const exponent = Number(power) - fraction.length + digits.length - stripped.length;
        return `{"#":"${stripped === '' ? 0 : `${sign}${stripped}e${exponent}`}"}`;
      },
    ),
  );
}

export function variantOf(json, encoder = new VariantEncoder()) {
  const out = new Bytes();
  const metadata = encoder.encode(Buffer.from(json), 0, out);
  return { metadata, value: out.view() };
}
