-- A CAM cell that is searched for two keys at once.
library ieee;
use ieee.std_logic_1164.all;

entity two_port_cam_cell is
  port (
    write, data, search_a, key_a, search_b, key_b : in std_logic;
    match_a, match_b : out std_logic
  );
end entity;

architecture behavior of two_port_cam_cell is
  signal stored : std_logic := '0';
begin
  stored <= data when write = '1' else stored;
  match_a <= '1' when search_a = '0' else
             '1' when stored = key_a else
             '0';
  match_b <= '1' when search_b = '0' else
             '1' when stored = key_b else
             '0';
end architecture;
