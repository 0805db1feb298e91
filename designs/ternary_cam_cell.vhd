-- A CAM cell that also stores a mask. Where the mask is 0, it matches any key.
library ieee;
use ieee.std_logic_1164.all;

entity ternary_cam_cell is
  port (
    write, data, care, search, key : in std_logic;
    match : out std_logic
  );
end entity;

architecture behavior of ternary_cam_cell is
  signal stored, mask : std_logic := '0';
begin
  stored <= data when write = '1' else stored;
  mask <= care when write = '1' else mask;
  match <= '1' when search = '0' or mask = '0' else
           '1' when stored = key else
           '0';
end architecture;
