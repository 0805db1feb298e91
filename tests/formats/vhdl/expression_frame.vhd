-- The entity around the rows of expressions.tsv. The divisors ud and sd are odd, so never 0.
library ieee;
use ieee.std_logic_1164.all;
use ieee.PACKAGE_NAME.all;

entity top is
  port (a, b : in std_logic_vector(3 downto 0); e : in std_logic; y : out std_logic_vector(OUTPUT_WIDTH - 1 downto 0));
end;

architecture rtl of top is
  signal ua, ub, ud : unsigned(3 downto 0);
  signal sa, sb, sd : signed(3 downto 0);
  signal up : std_logic_vector(1 to 4);
  signal n : integer range 0 to 15;
  signal m : integer range -8 to 7;
begin
  ua <= unsigned(a);
  ub <= unsigned(b);
  ud <= unsigned(b(3 downto 1)) & '1';
  sa <= signed(a);
  sb <= signed(b);
  sd <= signed(b(3 downto 1)) & '1';
  up <= b;
  n <= to_integer(ub);
  m <= to_integer(sb);
  STATEMENTS
end;
