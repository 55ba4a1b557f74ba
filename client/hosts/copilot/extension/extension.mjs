import "./landing.ts";
