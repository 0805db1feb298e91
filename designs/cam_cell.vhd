-- One bit of a content-addressable memory, after the cell that Argo-V designed.
-- It takes data while write is high. While search is high, match says whether the stored bit equals the key.
library ieee;
use ieee.std_logic_1164.all;

entity cam_cell is
  port (
    write, data, search, key : in std_logic;
    match : out std_logic
  );
end entity;

architecture behavior of cam_cell is
  signal stored : std_logic := '0';
begin
  stored <= data when write = '1' else stored;
  match <= '1' when search = '0' else
           '1' when stored = key else
           '0';
end architecture;
