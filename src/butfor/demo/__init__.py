"""An example refund agent, with a shop for it to work in and faults for it to meet."""
